/*
 * spillway.h - MapReduce and dataset jobs on data larger than memory.
 *
 * Read this first:
 *  - Your functions run in forked worker processes, and may run more than once
 *    for the same record. What they write to memory never reaches the caller.
 *  - To resume a job, run the program again. Work is reused when its code, its
 *    configuration bytes and its input files are unchanged. Whatever else a
 *    function reads is invisible to that test: pass it as configuration.
 *  - A job and its datasets belong to one thread at a time.
 *  - Option structs end in a `reserved` field, which must be zero. Fill them
 *    with designated initializers, or pass NULL for the defaults. Later versions
 *    take their new fields from there.
 *  - spw_progress and spw_status are only ever lent, and may grow at the end.
 *    All other structs are values or array items, and will never change.
 */
#ifndef SPILLWAY_H
#define SPILLWAY_H

#include <spillway/columns.h>
#include <spillway/dataset.h>
#include <spillway/function.h>
#include <spillway/host.h>
#include <spillway/job.h>
#include <spillway/key.h>
#include <spillway/pipe.h>
#include <spillway/record.h>
#include <spillway/sql.h>
#include <spillway/sql_tree.h>
#include <spillway/table.h>

#endif
