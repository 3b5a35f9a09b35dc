"""Which namespaces this replica answers for."""


class Tenure:
    def may_start(self, namespace: str) -> bool:
        return True

    def may_write(self, namespace: str) -> bool:
        return True

    async def run(self) -> None:
        pass
