"""Shell scripts that run in the pods. They are constants: values arrive as variables."""

WAIT_FOR_DATABASE = """\
until nc -z -w 2 submarine-database 3306; do echo "waiting for the database"; sleep 2; done
"""

MAKE_BUCKET = """\
until mc --config-dir /tmp/mc alias set store "$MINIO_URL" "$MINIO_ACCESS_KEY" "$MINIO_SECRET_KEY"
do sleep 2; done
mc --config-dir /tmp/mc mb --ignore-existing "store/$BUCKET"
"""

# The image creates accounts with published passwords. This is the database's startup probe, so
# the pod is never ready with them, also when its data came from elsewhere. The server listens on
# TCP only once it is initialised. Any one working login is enough to set all the others.
SECURE_ACCOUNTS = r"""
escaped() { printf %s "$1" | sed "s/['\\\\]/&&/g"; }
secure_as() {
  MYSQL_PWD=$2 mysql --protocol=tcp --host=127.0.0.1 --binary-mode --user="$1" <<SQL
SET SESSION sql_mode = '';
DROP USER IF EXISTS metastore, metastore_test, submarine_test, grafana;
ALTER USER IF EXISTS root IDENTIFIED BY '$(escaped "$MYSQL_ROOT_PASSWORD")';
ALTER USER IF EXISTS root@localhost IDENTIFIED BY '$(escaped "$MYSQL_ROOT_PASSWORD")';
ALTER USER IF EXISTS mlflow IDENTIFIED BY '$(escaped "$MLFLOW_PASSWORD")';
ALTER USER submarine IDENTIFIED BY '$(escaped "$JDBC_PASSWORD")';
UPDATE submarine.sys_user SET password = MD5('$(escaped "$ADMIN_PASSWORD")')
  WHERE user_name = 'admin' AND password = MD5('admin');
SQL
}
secure_as root "$MYSQL_ROOT_PASSWORD" ||
  secure_as submarine "$JDBC_PASSWORD" ||
  secure_as mlflow "$MLFLOW_PASSWORD" ||
  secure_as submarine password
"""
