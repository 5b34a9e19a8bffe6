from benchgate.pipeline import publishing
from benchgate.records.run import Run
from benchgate.tasks.stage import stage


@stage()
def log_to_scribe(run: Run) -> str:
    publishing.spool(run)
    return publishing.deliver_spool()
