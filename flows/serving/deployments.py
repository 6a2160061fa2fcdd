"""Deploys each served spec, and ends the runs that `woe serve` leaves when it stops or dies."""

from datetime import UTC, datetime
from typing import Any

from prefect import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import DeploymentSchedule, FlowRun, State
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.states import Cancelled, Crashed
from prefect.types.entrypoint import EntrypointType

from woe_lib.flows.audit_flow import audit
from woe_lib.flows.serving.form import text_boxes
from woe_lib.spec.audit import Spec
from woe_lib.spec.file import SpecFile
from woe_lib.store.layout import Store

ABANDONED = "`woe serve` was killed, or its machine stopped, during this run."
_SKIPPED = "It fell due while `woe serve` was down. Only the latest such run is made up."
_FROM_SPEC = "from-the-spec"


async def deploy(
    runner: Runner, name: str, source: SpecFile, store: Store, gate: bool
) -> list[DeploymentScheduleCreate]:
    """Deploys a spec, and returns its schedules: the spec's own, and any added in the UI."""
    async with get_client() as client:
        try:
            earlier = await client.read_deployment_by_name(f"{audit.name}/{name}")
        except ObjectNotFound:
            schedules = _schedules(source.spec, [])
        else:
            schedules = _schedules(source.spec, earlier.schedules)
        deployment = await runner.aadd_flow(
            audit,
            name=name,
            schedules=schedules,
            concurrency_limit=1,
            parameters={"spec": str(source.path), "store": str(store.root), "gate": gate},
            # The flow names the field that it refuses, and takes numbers as well as text.
            enforce_parameter_schema=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        form = text_boxes(audit.parameters.model_dump_for_openapi())
        await client.update_deployment(deployment, DeploymentUpdate(parameter_openapi_schema=form))
    return schedules


async def _late_runs(name: str) -> list[FlowRun]:
    """Returns the scheduled runs that are past their time, oldest first."""
    wanted: dict[str, Any] = {"state": {"type": {"any_": ["SCHEDULED"]}}}
    wanted |= {"expected_start_time": {"before_": datetime.now(UTC)}}
    runs = [run for run in await _runs_of(name, wanted) if run.auto_scheduled]
    return sorted(runs, key=lambda run: str(run.expected_start_time))


async def clear_after_a_crash(name: str) -> bool:
    """Marks interrupted runs as crashed, and cancels all late runs but the latest.

    Call it on a server that has just started. An interrupted run has no process, yet blocks the
    next, and late runs would all fire at once. Returns whether a run had been interrupted.
    """
    interrupted = await end_runs_under_way(name, Crashed(message=ABANDONED))
    await _end((await _late_runs(name))[:-1], Cancelled(message=_SKIPPED))
    return interrupted


async def end_runs_under_way(name: str, ending: State[Any]) -> bool:
    """Gives this state to each run that has been taken up. Returns whether there was one."""
    states = ["PENDING", "RUNNING", "CANCELLING"]
    await _end(runs := await _runs_of(name, {"state": {"type": {"any_": states}}}), ending)
    return bool(runs)


async def _end(runs: list[FlowRun], ending: State[Any]) -> None:
    async with get_client() as client:
        for run in runs:
            await client.set_flow_run_state(run.id, ending, force=True)


def when_it_runs(schedules: list[DeploymentScheduleCreate]) -> str:
    """Describes the schedules, in words that complete the sentence "NAME runs ..."."""
    on = [_in_words(each.schedule) for each in schedules if each.active]
    off = "" if len(on) == len(schedules) else " A schedule is switched off in Prefect's UI."
    return f"{' and '.join(on) or 'on request'}.{off}"


def _in_words(schedule: Any) -> str:
    if isinstance(schedule, CronSchedule):
        return f'on the schedule "{schedule.cron}" ({schedule.timezone or "UTC"})'
    return "on a schedule that was added in Prefect's UI"


def _schedules(spec: Spec, earlier: list[DeploymentSchedule]) -> list[DeploymentScheduleCreate]:
    own = CronSchedule(cron=spec.schedule, timezone=spec.timezone) if spec.schedule else None
    kept = [
        DeploymentScheduleCreate(
            **each.model_dump(include={"schedule", "active", "parameters", "slug"})
        )
        for each in earlier
        if each.slug != _FROM_SPEC and each.schedule != own
    ]
    if own is None:
        return kept
    active = all(each.active for each in earlier if each.schedule == own)
    return [DeploymentScheduleCreate(schedule=own, active=active, slug=_FROM_SPEC), *kept]


async def _runs_of(name: str, wanted: dict[str, Any]) -> list[FlowRun]:
    async with get_client() as client:
        try:
            deployment = await client.read_deployment_by_name(f"{audit.name}/{name}")
        except ObjectNotFound:
            return []
        own = FlowRunFilter.model_validate(wanted | {"deployment_id": {"any_": [deployment.id]}})
        return await client.read_flow_runs(flow_run_filter=own)
