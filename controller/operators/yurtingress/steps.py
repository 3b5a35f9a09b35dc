"""A pass over one YurtIngress. Whatever goes wrong in a pool is that pool's trouble alone."""

from collections import defaultdict

import anyio
import anyio.lowlevel

from controller import ApiError, Context, Kind, Object, Settings, Stalled, Wait, kinds
from controller.operators.yurtingress import certificate, checks, namespace, report
from controller.operators.yurtingress.pool import POOL_LABEL, PoolObjects
from controller.operators.yurtingress.resource import NODE_POOL, Pool, Trouble, YurtIngress

_POOLS_AT_ONCE = 4
_SETBACKS = (Wait, Stalled, ApiError)


async def serve(ingress: YurtIngress, ctx: Context, settings: Settings) -> None:
    work = _Pass(ingress, ctx, settings)
    await work.check_pools()
    if work.runnable or work.spared:
        await work.run_pools()
        await work.remove_pools()
    else:
        await work.remove_pools()
        await namespace.release(ingress, ctx, settings.yurtingress_namespace)
    if not checks.is_accepted(ingress, settings.yurtingress_singleton):
        raise Stalled(checks.NOT_THE_SINGLETON.reason, checks.NOT_THE_SINGLETON.message)
    if work.troubles:
        raise report.outcome_of(work.troubles)


class _Pass:
    def __init__(self, ingress: YurtIngress, ctx: Context, settings: Settings) -> None:
        self.ingress, self.ctx = ingress, ctx
        self.home, self.singleton = settings.yurtingress_namespace, settings.yurtingress_singleton
        self.troubles: dict[str, Trouble] = {}
        self.spared: list[Object] = []
        self.existing: dict[str, list[Object]] = defaultdict(list)
        for child in ctx.children():
            self.existing[child.labels.get(POOL_LABEL, "")].append(child)

    @property
    def runnable(self) -> list[Pool]:
        return [pool for pool in self.ingress.spec.pools if pool.name not in self.troubles]

    async def check_pools(self) -> None:
        has_node_pools = await self.ctx.serves(NODE_POOL)
        mistakes = dict(checks.mistakes(self.ingress.spec.pools))
        others = (o for o in self.ctx.list(YurtIngress) if o.name != self.ingress.name)
        rivals = checks.claims(others)
        for name in self.ingress.pool_names:
            incumbent = self._incumbent(name)
            holder = checks.winner([self.ingress, *rivals.get(name, ())], incumbent, self.singleton)
            if holder is not self.ingress:
                self.troubles[name] = checks.held_by(holder.name)  # Not kept: the holder needs it.
            elif not checks.is_accepted(self.ingress, self.singleton):
                self._leave(name, checks.NOT_THE_SINGLETON)
            elif name in mistakes:
                self._leave(name, mistakes[name])
            elif not has_node_pools:
                self._leave(name, checks.NO_NODE_POOL_CRD)
            elif not self.ctx.get(NODE_POOL, name):
                self._leave(name, checks.NO_NODE_POOL)
            elif incumbent not in ("", self.ingress.name):
                message = f"YurtIngress {incumbent!r} has yet to let go of it"
                self._leave(name, Trouble("Pending", "HandingOver", message))

    async def run_pools(self) -> None:
        remaining = iter(self.runnable)
        try:
            await namespace.provide(self.ctx, self.home)
        except _SETBACKS as error:
            for pool in remaining:
                self._leave(pool.name, report.trouble_from(error))

        async def work() -> None:
            for pool in remaining:
                try:
                    if trouble := await self._run(pool):
                        self.troubles[pool.name] = trouble
                except _SETBACKS as error:
                    self._leave(pool.name, report.trouble_from(error))
                await anyio.lowlevel.checkpoint()  # A settled pool makes no request to yield at.

        try:
            async with anyio.create_task_group() as tasks:
                for _ in range(_POOLS_AT_ONCE):
                    tasks.start_soon(work)
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def remove_pools(self) -> None:
        """Prune, and put all that the pass has found into the status."""
        await self.ctx.retain(*self.spared)
        try:
            await self.ctx.prune()
        except ApiError as error:
            left = {child.labels.get(POOL_LABEL, "") for child in self.ctx.children()}
            for name in left - self.ingress.pool_names:
                self.troubles[name] = Trouble("Failure", "RemovalFailed", str(error))
            raise
        finally:
            self.ingress.status = report.status_of(self.ingress, self.troubles)

    async def _run(self, pool: Pool) -> Trouble | None:
        ctx, spec = self.ctx, self.ingress.spec
        objects = PoolObjects(pool.name, self.home, spec.image)
        node_pool = ctx.get(NODE_POOL, pool.name) or Object()
        # First and alone: nothing may serve a class that is somebody else's.
        await ctx.apply(objects.ingress_class())
        keys = await self._admission_keys(objects)
        was_registered = self._child(
            pool.name, kinds.ValidatingWebhookConfiguration, objects.admission_name
        ) and self._child(pool.name, kinds.Deployment, objects.admission_deployment_name)
        controller, admission, *_ = await ctx.apply(
            objects.controller(spec.replicas, node_pool.get("spec", {}).get("taints") or []),
            objects.admission(keys["cert"]),
            objects.service(pool.addresses),
            objects.admission_service(),
            *objects.election_rights(),
        )
        # It fails closed, so it waits for a pod. A pod that crashes later opens no gap.
        if was_registered or admission.status.get("availableReplicas"):
            await ctx.apply(objects.webhook_configuration(keys["ca"]))
        troubles = (
            report.trouble_with(controller, "ControllerNotReady"),
            report.trouble_with(admission, "AdmissionNotReady"),
        )
        return min(
            filter(None, troubles), key=lambda trouble: trouble.type != "Failure", default=None
        )

    async def _admission_keys(self, objects: PoolObjects) -> dict[str, str]:
        stored = self._child(objects.name, kinds.Secret, objects.admission_name)
        present = stored.get("data", {}) if stored else {}
        data = {name: present.get(name, "") for name in certificate.KEYS}
        if not all(data.values()):
            data = certificate.issue(objects.admission_host)
        # Half a pair is replaced whole, but one that the cache has yet to see is kept.
        [secret] = await self.ctx.apply(objects.admission_secret(data), preserve_data=not stored)
        return dict(secret["data"])

    def _leave(self, name: str, trouble: Trouble) -> None:
        """Report a pool, and let whatever it has go on serving."""
        self.troubles[name] = trouble
        self.spared += self.existing[name]

    def _child(self, pool: str, kind: Kind, name: str) -> Object | None:
        return next(
            (c for c in self.existing[pool] if (c["kind"], c.name) == (kind.name, name)), None
        )

    def _incumbent(self, pool: str) -> str:
        """The resource that runs the pool now."""
        found = self.ctx.get(kinds.IngressClass, pool)
        references = found["metadata"].get("ownerReferences", ()) if found else ()
        return next((r["name"] for r in references if r["kind"] == YurtIngress.KIND.name), "")
