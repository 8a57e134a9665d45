"""What the methods of RDD do, as functions of plans."""
