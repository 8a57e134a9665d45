"""What a program can ask about its actions, from any thread.

An action is a job with one stage, which has the job's number. The engine decides on its tasks as
it goes, so the "tasks" counted here are hundredths of the action.
"""

import threading
from typing import NamedTuple

STEPS = 100
JOBS_REMEMBERED = 1000


class SparkJobInfo(NamedTuple):
    jobId: int
    stageIds: list[int]
    status: str  # RUNNING, SUCCEEDED or FAILED


class SparkStageInfo(NamedTuple):
    stageId: int
    currentAttemptId: int
    name: str
    numTasks: int
    numActiveTasks: int
    numCompletedTasks: int
    numFailedTasks: int


class _Job(NamedTuple):
    group: str | None
    description: str
    status: str = "RUNNING"
    steps_done: int = 0


class StatusTracker:
    """Made by SparkContext.statusTracker()."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: dict[int, _Job] = {}
        self._latest = -1

    def _begin(self, group: str | None, description: str) -> None:
        with self._lock:
            self._latest += 1
            self._jobs[self._latest] = _Job(group, description)
            self._jobs.pop(self._latest - JOBS_REMEMBERED, None)

    def _advance(self, fraction: float) -> None:
        with self._lock:
            job = self._jobs.get(self._latest)
            if job is not None and job.status == "RUNNING":
                steps = min(int(fraction * STEPS), STEPS - 1)
                self._jobs[self._latest] = job._replace(steps_done=max(steps, job.steps_done))

    def _end(self, succeeded: bool) -> None:
        with self._lock:
            job = self._jobs[self._latest]
            if succeeded:
                self._jobs[self._latest] = job._replace(status="SUCCEEDED", steps_done=STEPS)
            else:
                self._jobs[self._latest] = job._replace(status="FAILED")

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        """Return the jobs of this group, or those of none."""
        with self._lock:
            return [number for number, job in self._jobs.items() if job.group == jobGroup]

    def getActiveJobsIds(self) -> list[int]:
        """Return the running job, if there is one."""
        with self._lock:
            return [number for number, job in self._jobs.items() if job.status == "RUNNING"]

    def getActiveStageIds(self) -> list[int]:
        """Return the running job's stage, if there is one."""
        return self.getActiveJobsIds()

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        """Return None for a job that is unknown or long past."""
        job = self._jobs.get(jobId)
        return None if job is None else SparkJobInfo(jobId, [jobId], job.status)

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        """Return None for a stage that is unknown or long past."""
        job = self._jobs.get(stageId)
        if job is None:
            return None
        active, failed = int(job.status == "RUNNING"), int(job.status == "FAILED")
        return SparkStageInfo(stageId, 0, job.description, STEPS, active, job.steps_done, failed)
