"""YurtIngress: an nginx ingress controller in each of an OpenYurt cluster's node pools.

resource     the API
checks       which pools may run, for the webhook and the controller alike
common       the objects that all pools share
pool         the objects of one pool
certificate  the key pair of a pool's admission webhook
report       from live objects and errors to the status
steps        a pass
namespace    making and giving up the namespace and what else is shared
webhook      admission of a YurtIngress
"""

from controller import Context, Object, Operator, Reader, Review, Select, Settings, kinds
from controller.operators.yurtingress import common, namespace, steps, webhook
from controller.operators.yurtingress.resource import FINALIZER, NODE_POOL, YurtIngress


def build(settings: Settings) -> Operator:
    app = Operator("yurtingress")
    home = settings.yurtingress_namespace
    ingresses = app.controller(
        YurtIngress,
        owns=[*namespace.OWNED_INSIDE, *namespace.OWNED_OUTSIDE],
        fetches=[*namespace.OTHERS_INSIDE, *namespace.RARELY_INSIDE],
        grants=common.GRANTS,
        child_namespace=home,
        workers=1,  # Resources share objects and compete for pools.
    )

    @ingresses.step
    async def serve(ingress: YurtIngress, ctx: Context) -> None:
        await steps.serve(ingress, ctx, settings)

    async def withdraw(ingress: YurtIngress, ctx: Context) -> None:
        await ctx.prune()
        await namespace.release(ingress, ctx, home)

    ingresses.finalize(withdraw, finalizer=FINALIZER)
    by_pool = ingresses.index(lambda ingress: ingress.pool_names)

    @ingresses.watch(NODE_POOL)
    def listing(node_pool: Object, cache: Reader) -> list[YurtIngress]:
        return cache.find(by_pool, node_pool.name)

    @ingresses.watch(YurtIngress)
    def rivals(changed: YurtIngress, cache: Reader) -> list[YurtIngress]:
        wanted = changed.pool_names
        return [other for other in cache.list(YurtIngress) if wanted & other.pool_names]

    @ingresses.watch(Select(kinds.Namespace, name=home))
    def everyone(_: Object, cache: Reader) -> list[YurtIngress]:
        return cache.list(YurtIngress)

    # The controller checks the same, so an outage need not block edits or a finalizer's removal.
    @app.admission.validate(
        YurtIngress,
        path="/validate-apps-openyurt-io-v1alpha1-yurtingress",
        reads=[NODE_POOL, YurtIngress],
        failure_policy="Ignore",
    )
    async def check_pools(ingress: YurtIngress, review: Review[YurtIngress]) -> None:
        await webhook.validate(ingress, review, settings.yurtingress_singleton)

    return app
