"""Jobs on Spark. Each start of a job costs three JVMs, so there are few."""

import unittest

from cases import ClusterTest, CommonCases, ObjectStoreCases
from systems import Spark

spark = Spark()


def setUpModule():
    unittest.addModuleCleanup(spark.stop)
    spark.start()


class SparkTest(CommonCases, ObjectStoreCases, ClusterTest):
    system = spark
