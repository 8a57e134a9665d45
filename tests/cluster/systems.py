"""Slurm and Spark, each with two nodes on this host's loopback device.

scripts/cluster-python.sh gives them namespaces of their own, so the ports are free.
"""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from object_store import variables_for
from support import wait_for

NODES = ("n1", "n2")

SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=26817
SlurmUser=root
SlurmdUser=root
AuthType=auth/munge
AuthInfo=socket={home}/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=5
StateSaveLocation={home}/state
SlurmctldPidFile={home}/slurmctld.pid
SlurmdSpoolDir={home}/spool-%n
SlurmdPidFile={home}/%n.pid
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=26821 CPUs=2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=26822 CPUs=2
PartitionName=all Nodes=n1,n2 Default=YES State=UP
"""

# The last two spare short-lived JVMs work that would never pay off.
JAVA_OPTIONS = (
    "-Djava.net.preferIPv4Stack=true",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
)

SPARK_CONF = """
spark.master.rest.enabled false
spark.ui.enabled false
spark.driver.host 127.0.0.1
spark.driver.bindAddress 127.0.0.1
spark.executor.memory 512m
"""


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


class System:
    """The nodes see all the host's files, except those in `hidden`."""

    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="spillway-cluster-"))
        self.home.chmod(0o755)
        self.hidden = self.home / "hidden"
        self.hidden.mkdir()
        self.daemons = []

    def log(self, name):
        return self.home / f"{name}.log"

    def start_daemon(self, name, *command):
        """A node has keys of its own for S3. It learns the endpoint from the coordinator."""
        environment = os.environ | variables_for("http://127.0.0.1:1")
        with self.log(name).open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.daemons.append(
                subprocess.Popen(command, env=environment, start_new_session=True, **streams)
            )

    def start_node(self, name, *command):
        hide = 'mount -t tmpfs tmpfs "$0" && exec "$@"'
        self.start_daemon(name, "unshare", "--mount", "sh", "-c", hide, self.hidden, *command)

    def wait_until(self, condition, what):
        def reached():
            if any(daemon.poll() is not None for daemon in self.daemons):
                logs = "\n".join(log.read_text() for log in self.home.glob("*.log"))
                raise AssertionError(f"a daemon has ended:\n{logs}")
            return condition()

        wait_for(reached, what, pause=0.2)

    def stop(self):
        for daemon in reversed(self.daemons):
            if daemon.poll() is None:
                os.killpg(daemon.pid, signal.SIGKILL)
            daemon.wait()
        shutil.rmtree(self.home, ignore_errors=True)


class Slurm(System):
    name = "slurm"

    def start(self):
        home = self.home
        (home / "slurm.conf").write_text(SLURM_CONF.format(home=home))
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        os.environ["SLURM_CONF"] = str(home / "slurm.conf")
        subprocess.run(["mungekey", "-c", "-k", home / "munge.key"], check=True)
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        socket = home / "munge.socket"
        self.start_daemon("munged", "munged", "-F", "-S", socket, "--origin=127.0.0.1", *files)
        self.wait_until(socket.exists, "munged")
        self.start_daemon("slurmctld", "slurmctld", "-D")
        for node in NODES:
            self.start_node(node, "slurmd", "-D", "-N", node)
        self.wait_until(lambda: output_of("sinfo", "-h", "-o", "%t %D") == "idle 2\n", "Slurm")

    def allocate(self):
        """Puts this process inside an allocation of both nodes, and returns its id."""
        lines = output_of("salloc", "-N2", "-n2", "--no-kill", "--no-shell", "--job-name=tests")
        job = output_of("squeue", "-h", "--name=tests", "-o", "%i").strip()
        if not job:
            raise AssertionError(f"no allocation: {lines}")
        return job, {
            "SLURM_JOB_ID": job,
            "SLURM_JOB_NUM_NODES": "2",
            "SLURM_JOB_NODELIST": "n[1-2]",
            "SLURM_JOB_CPUS_PER_NODE": "1(x2)",
        }


class Spark(System):
    name = "spark://127.0.0.1:27077"

    def start(self):
        python = os.environ.get("PYSPARK_PYTHON", "python3")
        locate = "import pyspark; print(*pyspark.__path__)"
        spark_home = os.environ.get("SPARK_HOME") or output_of(python, "-c", locate).strip()
        if not spark_home:
            raise AssertionError("set SPARK_HOME, or PYSPARK_PYTHON to a Python that has PySpark")
        (self.home / "spark-defaults.conf").write_text(SPARK_CONF)
        os.environ.update(
            SPARK_HOME=spark_home,
            SPARK_LOCAL_IP="127.0.0.1",
            SPARK_CONF_DIR=str(self.home),
            SPARK_LOCAL_DIRS=str(self.home),
            SPARK_DAEMON_MEMORY="512m",
            JAVA_TOOL_OPTIONS=" ".join(JAVA_OPTIONS),
        )
        launcher = f"{spark_home}/bin/spark-class"
        master = ("org.apache.spark.deploy.master.Master", "-h", "127.0.0.1", "-p", "27077")
        worker = ("org.apache.spark.deploy.worker.Worker", "-h", "127.0.0.1", "-c", "1", "-m", "1g")
        self.start_daemon("master", launcher, *master)
        self.wait_until(lambda: "ALIVE" in self.log("master").read_text(), "Spark's master")
        for node in NODES:
            self.start_node(node, launcher, *worker, "-d", self.home / node, self.name)
        self.wait_until(
            lambda: self.log("master").read_text().count("Registering worker") >= len(NODES),
            "Spark's workers",
        )
