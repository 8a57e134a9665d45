ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(srcdir) -I$(srcdir)/include \
	$(ZSTD_CFLAGS) $(ZLIB_CFLAGS) $(LZMA_CFLAGS) $(LZ4_CFLAGS) $(LMDB_CFLAGS) $(XXHASH_CFLAGS) \
	$(ISAL_CFLAGS) $(BROTLI_CFLAGS) $(JANSSON_CFLAGS) $(UTF8PROC_CFLAGS) $(PCRE2_CFLAGS) \
	$(MD_CFLAGS) $(CURL_CFLAGS) $(EXPAT_CFLAGS) $(CMOCKA_CFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef \
	-Wvla -Wno-unused-parameter -Wno-missing-field-initializers
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -fno-semantic-interposition $(WARNINGS)
# Checkpoints know the code that wrote them by its build id.
AM_LDFLAGS = -Wl,--build-id

if WERROR
AM_CFLAGS += -Werror
endif
if SANITIZERS
AM_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
sanitized = 1
endif

# The library

include_HEADERS = include/spillway.h
pkginclude_HEADERS = \
	include/spillway/columns.h \
	include/spillway/dataset.h \
	include/spillway/function.h \
	include/spillway/host.h \
	include/spillway/job.h \
	include/spillway/key.h \
	include/spillway/pipe.h \
	include/spillway/record.h \
	include/spillway/sql.h \
	include/spillway/sql_tree.h \
	include/spillway/table.h

spill_sources = \
	spill/budget.c \
	spill/budget.h \
	spill/bytes.h \
	spill/codec.c \
	spill/codec.h \
	spill/combiner.h \
	spill/cursor.c \
	spill/cursor.h \
	spill/env.c \
	spill/env.h \
	spill/error.c \
	spill/error.h \
	spill/file_reader.c \
	spill/file_reader.h \
	spill/file_writer.c \
	spill/file_writer.h \
	spill/fold.c \
	spill/fs/directory.c \
	spill/fs/directory.h \
	spill/fs/draft.c \
	spill/fs/draft.h \
	spill/fs/file_system.c \
	spill/fs/file_system.h \
	spill/fs/local.c \
	spill/fs/local.h \
	spill/fs/local_aio.c \
	spill/fs/local_permissions.c \
	spill/fs/local_stream.c \
	spill/fs/path.c \
	spill/fs/path.h \
	spill/fs/remote.h \
	spill/fs/transfer.c \
	spill/fs/transfer.h \
	spill/hash.c \
	spill/hash.h \
	spill/hash_combiner.c \
	spill/heap.h \
	spill/ids.c \
	spill/ids.h \
	spill/index.c \
	spill/index.h \
	spill/io.c \
	spill/io.h \
	spill/lookup.c \
	spill/lookup.h \
	spill/merge.c \
	spill/merge.h \
	spill/net/aws_credentials.c \
	spill/net/aws_credentials.h \
	spill/net/aws_profile.c \
	spill/net/aws_profile.h \
	spill/net/cache.c \
	spill/net/cache.h \
	spill/net/crew.c \
	spill/net/crew.h \
	spill/net/http.c \
	spill/net/http.h \
	spill/net/libraries.c \
	spill/net/libraries.h \
	spill/net/namenode.c \
	spill/net/namenode.h \
	spill/net/remote_file.c \
	spill/net/remote_file.h \
	spill/net/s3.c \
	spill/net/s3_call.c \
	spill/net/s3_call.h \
	spill/net/s3_writes.c \
	spill/net/s3_writes.h \
	spill/net/session.c \
	spill/net/session.h \
	spill/net/settings_file.c \
	spill/net/settings_file.h \
	spill/net/sigv4.c \
	spill/net/sigv4.h \
	spill/net/text.c \
	spill/net/text.h \
	spill/net/variables.c \
	spill/net/variables.h \
	spill/net/web.c \
	spill/net/webhdfs.c \
	spill/net/webhdfs_call.c \
	spill/net/webhdfs_call.h \
	spill/net/xml.c \
	spill/net/xml.h \
	spill/paged.c \
	spill/paged.h \
	spill/radix.c \
	spill/radix.h \
	spill/run.c \
	spill/run.h \
	spill/run_writer.c \
	spill/run_writer.h \
	spill/scratch.c \
	spill/scratch.h \
	spill/sink.c \
	spill/sink.h \
	spill/sorter.c \
	spill/sorter.h

formats_sources = \
	formats/catalog/catalog.c \
	formats/catalog/catalog.h \
	formats/columns/builder.c \
	formats/columns/builder.h \
	formats/columns/cell.c \
	formats/columns/cell.h \
	formats/columns/decimal.c \
	formats/columns/guess.c \
	formats/columns/guess.h \
	formats/columns/notation.c \
	formats/columns/numbers.c \
	formats/columns/numbers.h \
	formats/columns/parse.c \
	formats/columns/parse.h \
	formats/columns/print.c \
	formats/columns/print.h \
	formats/columns/times.c \
	formats/columns/times.h \
	formats/columns/type.c \
	formats/columns/type.h \
	formats/columns/unite.c \
	formats/compression/archive.c \
	formats/compression/archive.h \
	formats/compression/boundary.c \
	formats/compression/boundary.h \
	formats/compression/bzip2_primer.c \
	formats/compression/bzip2_primer.h \
	formats/compression/flow.h \
	formats/compression/library_memory.c \
	formats/compression/library_memory.h \
	formats/compression/unpacker.c \
	formats/compression/unpacker.h \
	formats/compression/xz.c \
	formats/compression/xz.h \
	formats/files/copies.c \
	formats/files/copies.h \
	formats/files/cursor.c \
	formats/files/cursor.h \
	formats/files/decoder.c \
	formats/files/decoder.h \
	formats/files/folder.c \
	formats/files/folder.h \
	formats/files/input.c \
	formats/files/input.h \
	formats/files/listing.c \
	formats/files/locator.c \
	formats/files/locator.h \
	formats/files/name_order.c \
	formats/files/name_order.h \
	formats/files/pattern.c \
	formats/files/pattern.h \
	formats/files/portion.c \
	formats/files/portion.h \
	formats/files/reader.h \
	formats/files/ring.c \
	formats/files/ring.h \
	formats/files/source.c \
	formats/files/source.h \
	formats/files/spool.c \
	formats/files/window.c \
	formats/files/window.h \
	formats/files/witness.c \
	formats/files/witness.h \
	formats/json/array.c \
	formats/json/array.h \
	formats/json/json.c \
	formats/json/json.h \
	formats/json/marks.c \
	formats/json/marks.h \
	formats/json/paths.c \
	formats/json/paths.h \
	formats/json/picker.c \
	formats/json/picker.h \
	formats/json/string.c \
	formats/json/trie.c \
	formats/json/trie.h \
	formats/keys/key.c \
	formats/keys/names.c \
	formats/keys/names.h \
	formats/memory/memory.c \
	formats/memory/memory.h \
	formats/output/compressor.c \
	formats/output/compressor.h \
	formats/output/destination.c \
	formats/output/destination.h \
	formats/output/encoder.h \
	formats/output/frames.c \
	formats/output/frames.h \
	formats/output/kind.h \
	formats/output/output.c \
	formats/output/output.h \
	formats/output/packed.c \
	formats/output/publish.c \
	formats/output/publish.h \
	formats/output/raw.c \
	formats/output/staged.c \
	formats/output/staging.c \
	formats/output/staging.h \
	formats/output/stream.c \
	formats/output/tree.c \
	formats/output/tree.h \
	formats/output/upload_log.c \
	formats/output/upload_log.h \
	formats/output/upload_publish.c \
	formats/output/upload_publish.h \
	formats/output/uploaded.c \
	formats/output/uploader.c \
	formats/output/uploader.h \
	formats/parquet/assembly.c \
	formats/parquet/assembly.h \
	formats/parquet/chunk.c \
	formats/parquet/chunk.h \
	formats/parquet/codecs.c \
	formats/parquet/codecs.h \
	formats/parquet/distinct.c \
	formats/parquet/distinct.h \
	formats/parquet/element.c \
	formats/parquet/element.h \
	formats/parquet/file.c \
	formats/parquet/file.h \
	formats/parquet/footer.c \
	formats/parquet/format.h \
	formats/parquet/leaf.c \
	formats/parquet/leaf.h \
	formats/parquet/overflow.c \
	formats/parquet/overflow.h \
	formats/parquet/packing.c \
	formats/parquet/packing.h \
	formats/parquet/pages.c \
	formats/parquet/pages.h \
	formats/parquet/physical.c \
	formats/parquet/physical.h \
	formats/parquet/scan.c \
	formats/parquet/scan.h \
	formats/parquet/schema.c \
	formats/parquet/schema.h \
	formats/parquet/scout.c \
	formats/parquet/scout.h \
	formats/parquet/shred.c \
	formats/parquet/stash.c \
	formats/parquet/stash.h \
	formats/parquet/statistics.c \
	formats/parquet/statistics.h \
	formats/parquet/thrift.c \
	formats/parquet/thrift.h \
	formats/parquet/values.c \
	formats/parquet/values.h \
	formats/parquet/writer.c \
	formats/parquet/writer.h \
	formats/saved/encoder.c \
	formats/saved/format.c \
	formats/saved/format.h \
	formats/saved/reader.c \
	formats/saved/saved.h \
	formats/saved/source.c \
	formats/scan/masks.h \
	formats/scan/scan.c \
	formats/scan/scan.h \
	formats/table/array.c \
	formats/table/batch.c \
	formats/table/batch.h \
	formats/table/binding.c \
	formats/table/cell.c \
	formats/table/condition.h \
	formats/table/csv.c \
	formats/table/csv.h \
	formats/table/csv_scan.c \
	formats/table/csv_seek.c \
	formats/table/folders.c \
	formats/table/folders.h \
	formats/table/habits.c \
	formats/table/header.c \
	formats/table/layout.c \
	formats/table/layout.h \
	formats/table/query.c \
	formats/table/query.h \
	formats/table/reader.c \
	formats/table/reader.h \
	formats/table/request.c \
	formats/table/request.h \
	formats/table/row_text.c \
	formats/table/shaper.c \
	formats/table/shaper.h \
	formats/table/source.c \
	formats/table/source.h \
	formats/table/survey.c \
	formats/table/survey.h \
	formats/table/typing.c \
	formats/table/typing.h \
	formats/table/vectors.c \
	formats/text/encoder.c \
	formats/text/reader.c \
	formats/text/source.c \
	formats/text/text.h \
	formats/typed/filing.c \
	formats/typed/filing.h \
	formats/typed/filter.c \
	formats/typed/filter.h \
	formats/typed/inference.c \
	formats/typed/inference.h \
	formats/typed/line.c \
	formats/typed/line.h \
	formats/typed/parquet_reader.c \
	formats/typed/parquet_reader.h \
	formats/typed/projection.c \
	formats/typed/projection.h \
	formats/typed/rows.c \
	formats/typed/rows.h \
	formats/typed/selection.c \
	formats/typed/selection.h \
	formats/typed/table_writer.c \
	formats/typed/table_writer.h

engine_sources = \
	engine/api/actions.c \
	engine/api/build.h \
	engine/api/host.c \
	engine/api/inference.c \
	engine/api/inference.h \
	engine/api/job.c \
	engine/api/materialize.c \
	engine/api/narrow.c \
	engine/api/pairs.c \
	engine/api/pipe.c \
	engine/api/save.c \
	engine/api/shuffles.c \
	engine/api/sources.c \
	engine/api/table_head.c \
	engine/api/table_operators.c \
	engine/api/table_operators.h \
	engine/api/table_queries.c \
	engine/api/table_sample.c \
	engine/api/table_save.c \
	engine/api/table_source.c \
	engine/api/table_source.h \
	engine/api/table_state.h \
	engine/api/tables.c \
	engine/api/top.c \
	engine/checkpoint/address.c \
	engine/checkpoint/address.h \
	engine/checkpoint/bundle.c \
	engine/checkpoint/bundle.h \
	engine/checkpoint/counters.c \
	engine/checkpoint/counters.h \
	engine/checkpoint/db.c \
	engine/checkpoint/db.h \
	engine/checkpoint/db_format.h \
	engine/checkpoint/db_open.c \
	engine/checkpoint/db_state.h \
	engine/checkpoint/db_txn.c \
	engine/checkpoint/db_txn.h \
	engine/checkpoint/entries.h \
	engine/checkpoint/fingerprint.c \
	engine/checkpoint/fingerprint.h \
	engine/checkpoint/journal.c \
	engine/checkpoint/journal.h \
	engine/checkpoint/lease.c \
	engine/checkpoint/lease.h \
	engine/checkpoint/mirror.c \
	engine/checkpoint/mirror.h \
	engine/checkpoint/mirror_keys.c \
	engine/checkpoint/mirror_state.h \
	engine/checkpoint/published.c \
	engine/checkpoint/published.h \
	engine/checkpoint/snapshot.c \
	engine/checkpoint/snapshot.h \
	engine/checkpoint/status.c \
	engine/checkpoint/status.h \
	engine/checkpoint/unfinished.c \
	engine/checkpoint/workdir.c \
	engine/checkpoint/workdir.h \
	engine/checkpoint/workdir_lock.c \
	engine/checkpoint/workdir_lock.h \
	engine/checkpoint/workdir_names.c \
	engine/checkpoint/workdir_names.h \
	engine/executor/cluster/cluster.c \
	engine/executor/cluster/cluster.h \
	engine/executor/cluster/fork_server.c \
	engine/executor/cluster/fork_server.h \
	engine/executor/cluster/frame.c \
	engine/executor/cluster/frame.h \
	engine/executor/cluster/launch.c \
	engine/executor/cluster/launch.h \
	engine/executor/cluster/node.c \
	engine/executor/cluster/remote.c \
	engine/executor/cluster/remote.h \
	engine/executor/executor.h \
	engine/executor/in_process.c \
	engine/executor/in_process.h \
	engine/executor/parcel.c \
	engine/executor/parcel.h \
	engine/executor/pool.c \
	engine/executor/pool.h \
	engine/executor/worker.c \
	engine/executor/worker.h \
	engine/graph/dataset.c \
	engine/graph/dataset.h \
	engine/graph/footer.c \
	engine/graph/footer.h \
	engine/graph/function.c \
	engine/graph/function.h \
	engine/graph/graph.c \
	engine/graph/graph.h \
	engine/graph/identity.c \
	engine/graph/identity.h \
	engine/graph/job.c \
	engine/graph/job.h \
	engine/graph/liveness.c \
	engine/graph/liveness.h \
	engine/graph/settings.c \
	engine/graph/settings.h \
	engine/graph/stage.c \
	engine/graph/stage.h \
	engine/graph/walk.c \
	engine/graph/walk.h \
	engine/os/code.c \
	engine/os/code.h \
	engine/os/isolate.c \
	engine/os/isolate.h \
	engine/os/machine.c \
	engine/os/machine.h \
	engine/os/process.c \
	engine/os/process.h \
	engine/os/self.c \
	engine/os/self.h \
	engine/os/sigchld.c \
	engine/os/sigchld.h \
	engine/os/spawn.c \
	engine/os/spawn.h \
	engine/plan/backlog.c \
	engine/plan/backlog.h \
	engine/plan/cut_list.c \
	engine/plan/cut_list.h \
	engine/plan/cutter.c \
	engine/plan/cutter.h \
	engine/plan/explain.c \
	engine/plan/fan_in.c \
	engine/plan/fan_in.h \
	engine/plan/file_split.c \
	engine/plan/file_split.h \
	engine/plan/keys.h \
	engine/plan/layout.c \
	engine/plan/plan.c \
	engine/plan/plan.h \
	engine/plan/planner.c \
	engine/plan/planner.h \
	engine/plan/shares.c \
	engine/plan/shares.h \
	engine/query/base/context.c \
	engine/query/base/context.h \
	engine/query/base/expr.c \
	engine/query/base/expr.h \
	engine/query/base/spelling.c \
	engine/query/base/spelling.h \
	engine/query/base/types.c \
	engine/query/base/types.h \
	engine/query/bind/bind.h \
	engine/query/bind/binder.h \
	engine/query/bind/calls.c \
	engine/query/bind/grouping.c \
	engine/query/bind/joins.c \
	engine/query/bind/lambdas.c \
	engine/query/bind/names.c \
	engine/query/bind/nulls.c \
	engine/query/bind/queries.c \
	engine/query/bind/select.c \
	engine/query/bind/subqueries.c \
	engine/query/bind/tables.c \
	engine/query/bind/terms.c \
	engine/query/bind/titles.c \
	engine/query/bind/windows.c \
	engine/query/functions/aggregates.c \
	engine/query/functions/aggregator.c \
	engine/query/functions/aggregator.h \
	engine/query/functions/arithmetic.c \
	engine/query/functions/arrays.c \
	engine/query/functions/casts.c \
	engine/query/functions/catalog.c \
	engine/query/functions/cells.c \
	engine/query/functions/comparisons.c \
	engine/query/functions/conditionals.c \
	engine/query/functions/convert.c \
	engine/query/functions/convert.h \
	engine/query/functions/date_formats.c \
	engine/query/functions/dates.c \
	engine/query/functions/documents.c \
	engine/query/functions/encodings.c \
	engine/query/functions/evaluate.c \
	engine/query/functions/evaluate.h \
	engine/query/functions/exact.c \
	engine/query/functions/exact.h \
	engine/query/functions/families.h \
	engine/query/functions/function.h \
	engine/query/functions/generators.c \
	engine/query/functions/hashes.c \
	engine/query/functions/lambdas.c \
	engine/query/functions/maps.c \
	engine/query/functions/number_formats.c \
	engine/query/functions/numbers.c \
	engine/query/functions/patterns.c \
	engine/query/functions/ranked.c \
	engine/query/functions/statistics.c \
	engine/query/functions/strings.c \
	engine/query/functions/total.c \
	engine/query/functions/total.h \
	engine/query/functions/unicode.h \
	engine/query/functions/windows.c \
	engine/query/functions/zones.c \
	engine/query/operators/cell_rows.c \
	engine/query/operators/group_table.c \
	engine/query/operators/group_table.h \
	engine/query/operators/groups.c \
	engine/query/operators/hash_join.c \
	engine/query/operators/join_table.c \
	engine/query/operators/join_table.h \
	engine/query/operators/merge_join.c \
	engine/query/operators/narrow.c \
	engine/query/operators/packed_rows.c \
	engine/query/operators/packet.c \
	engine/query/operators/packet.h \
	engine/query/operators/pairing.c \
	engine/query/operators/pairing.h \
	engine/query/operators/pending.c \
	engine/query/operators/pipeline.h \
	engine/query/operators/program.c \
	engine/query/operators/program.h \
	engine/query/operators/records.c \
	engine/query/operators/task.c \
	engine/query/operators/window.c \
	engine/query/plan/plan.c \
	engine/query/plan/plan.h \
	engine/query/plan/scan.c \
	engine/query/plan/scan.h \
	engine/query/rewrite/conditions.c \
	engine/query/rewrite/distinct.c \
	engine/query/rewrite/early_groups.c \
	engine/query/rewrite/estimate.c \
	engine/query/rewrite/join_order.c \
	engine/query/rewrite/optimize.c \
	engine/query/rewrite/prune.c \
	engine/query/rewrite/push_down.c \
	engine/query/rewrite/rewrite.h \
	engine/query/rewrite/unnest.c \
	engine/query/stages/batches.c \
	engine/query/stages/compile.c \
	engine/query/stages/compiler.h \
	engine/query/stages/explain.c \
	engine/query/stages/hosted.c \
	engine/query/stages/joins.c \
	engine/query/stages/output.c \
	engine/query/stages/output.h \
	engine/query/stages/session.c \
	engine/query/stages/session.h \
	engine/query/stages/sieves.c \
	engine/query/stages/stream.c \
	engine/query/stages/table_groups.c \
	engine/query/stages/trees.c \
	engine/query/syntax/forms.c \
	engine/query/syntax/forms.h \
	engine/query/syntax/grammar.h \
	engine/query/syntax/lexer.c \
	engine/query/syntax/lexer.h \
	engine/query/syntax/literals.c \
	engine/query/syntax/orders.c \
	engine/query/syntax/relations.c \
	engine/query/syntax/statements.c \
	engine/query/syntax/terms.c \
	engine/query/syntax/tree.h \
	engine/query/vectors/frame.c \
	engine/query/vectors/frame.h \
	engine/query/vectors/keys.c \
	engine/query/vectors/keys.h \
	engine/query/vectors/layout.c \
	engine/query/vectors/layout.h \
	engine/query/vectors/packed.c \
	engine/query/vectors/packed.h \
	engine/query/vectors/values.c \
	engine/query/vectors/values.h \
	engine/query/vectors/vector.c \
	engine/query/vectors/vector.h \
	engine/report/advice.c \
	engine/report/advice.h \
	engine/report/facts.c \
	engine/report/facts.h \
	engine/report/files.c \
	engine/report/files.h \
	engine/report/history.c \
	engine/report/history.h \
	engine/report/monitor.c \
	engine/report/monitor.h \
	engine/report/notes.h \
	engine/reuse/carry_over.c \
	engine/reuse/carry_over.h \
	engine/reuse/content_map.c \
	engine/reuse/content_map.h \
	engine/reuse/evidence.c \
	engine/reuse/evidence.h \
	engine/reuse/finder.c \
	engine/reuse/finder.h \
	engine/reuse/manifest.c \
	engine/reuse/manifest.h \
	engine/reuse/output_check.c \
	engine/reuse/output_check.h \
	engine/reuse/recognize.c \
	engine/reuse/recognize.h \
	engine/schedule/action.c \
	engine/schedule/action.h \
	engine/schedule/appender.c \
	engine/schedule/appender.h \
	engine/schedule/broadcast.c \
	engine/schedule/broadcast.h \
	engine/schedule/decoding.c \
	engine/schedule/decoding.h \
	engine/schedule/driver.c \
	engine/schedule/driver.h \
	engine/schedule/errands.c \
	engine/schedule/errands.h \
	engine/schedule/feed.c \
	engine/schedule/feed.h \
	engine/schedule/gc.c \
	engine/schedule/gc.h \
	engine/schedule/ledger.c \
	engine/schedule/ledger.h \
	engine/schedule/merge_pass.c \
	engine/schedule/merge_pass.h \
	engine/schedule/messages.c \
	engine/schedule/messages.h \
	engine/schedule/phase.c \
	engine/schedule/phase.h \
	engine/schedule/portions.c \
	engine/schedule/portions.h \
	engine/schedule/publish.c \
	engine/schedule/publish.h \
	engine/schedule/repair.c \
	engine/schedule/repair.h \
	engine/schedule/restarts.c \
	engine/schedule/restarts.h \
	engine/schedule/seam.c \
	engine/schedule/seam.h \
	engine/schedule/workforce.c \
	engine/schedule/workforce.h \
	engine/schedule/writers.c \
	engine/schedule/writers.h \
	engine/task/attempt.c \
	engine/task/attempt.h \
	engine/task/call.c \
	engine/task/call.h \
	engine/task/chain.c \
	engine/task/chain.h \
	engine/task/child.c \
	engine/task/errand.c \
	engine/task/errand.h \
	engine/task/execute.c \
	engine/task/execute.h \
	engine/task/groups.c \
	engine/task/groups.h \
	engine/task/iterator.c \
	engine/task/iterator.h \
	engine/task/key_range.c \
	engine/task/key_range.h \
	engine/task/pacer.c \
	engine/task/pacer.h \
	engine/task/partitioner.c \
	engine/task/partitioner.h \
	engine/task/pump.c \
	engine/task/pump.h \
	engine/task/rekey.c \
	engine/task/rekey.h \
	engine/task/run_readers.c \
	engine/task/run_readers.h \
	engine/task/services.c \
	engine/task/task.c \
	engine/task/task.h

library_dependencies = $(ZSTD_LIBS) $(ZLIB_LIBS) $(LZMA_LIBS) $(LZ4_LIBS) $(LMDB_LIBS) $(JANSSON_LIBS) \
	$(ISAL_LIBS) $(BROTLI_LIBS) $(UTF8PROC_LIBS) $(PCRE2_LIBS) $(MD_LIBS) $(SYSTEM_LIBS)

# Everything is compiled once, into this. Unit tests link it to reach the internals.
noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES = $(spill_sources) $(formats_sources) $(engine_sources)
libinternal_la_LIBADD = $(library_dependencies)
# The assembler includes them, unseen by dependency tracking.
engine/executor/cluster/launch.lo: engine/executor/cluster/spark_bridge.py
engine/report/files.lo: engine/report/page.html

lib_LTLIBRARIES = libspillway.la
libspillway_la_SOURCES =
libspillway_la_LIBADD = libinternal.la
libspillway_la_LDFLAGS = $(AM_LDFLAGS) -shared -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/libspillway.sym
EXTRA_libspillway_la_DEPENDENCIES = libspillway.sym

# An archive cannot hide what its members share, so this has one member, with those made local.
lib_LIBRARIES = libspillway.a
libspillway_a_SOURCES =
libspillway_a_LIBADD = libspillway.o
CLEANFILES = libspillway.o

libspillway.o: libinternal.la
	$(AM_V_GEN)$(LD) -r -o $@.whole --whole-archive .libs/libinternal.a
	$(AM_V_at)$(OBJCOPY) --localize-hidden $@.whole && mv $@.whole $@

pkgconfig_DATA = spillway.pc

# The command. The static library gives it the public API alone, and spares it ldconfig.

app_sources = \
	apps/cli/command.c \
	apps/cli/command.h \
	apps/cli/console.c \
	apps/cli/console.h \
	apps/cli/dispatch.c \
	apps/cli/dispatch.h \
	apps/cli/job.c \
	apps/cli/job.h \
	apps/cli/json_text.c \
	apps/cli/json_text.h \
	apps/cli/options.c \
	apps/cli/options.h \
	apps/cli/progress.c \
	apps/cli/progress.h \
	apps/cli/signals.c \
	apps/cli/signals.h \
	apps/cli/stats.c \
	apps/cli/stats.h \
	apps/cli/syntax.c \
	apps/cli/syntax.h \
	apps/cli/table_options.c \
	apps/cli/table_output.c \
	apps/cli/tables.c \
	apps/cli/tables.h \
	apps/common/bytes.h \
	apps/common/digits.h \
	apps/common/scratch.h \
	apps/common/varint.h \
	apps/graph/blocks.h \
	apps/graph/buckets.c \
	apps/graph/buckets.h \
	apps/graph/edges.c \
	apps/graph/edges.h \
	apps/graph/graph.c \
	apps/graph/graph.h \
	apps/graph/labels.c \
	apps/graph/labels.h \
	apps/graph/names.c \
	apps/graph/names.h \
	apps/graph/pagerank.c \
	apps/graph/ranks.c \
	apps/graph/ranks.h \
	apps/graph/reverse_links.c \
	apps/graph/rows.c \
	apps/graph/rows.h \
	apps/graph/tiles.c \
	apps/graph/tiles.h \
	apps/jobs/clean.c \
	apps/jobs/facts.c \
	apps/jobs/facts.h \
	apps/jobs/places.c \
	apps/jobs/places.h \
	apps/jobs/status.c \
	apps/logs/entry.c \
	apps/logs/entry.h \
	apps/logs/logstats.c \
	apps/main.c \
	apps/python/command.c \
	apps/sort/check.c \
	apps/sort/check.h \
	apps/sort/columns.c \
	apps/sort/columns.h \
	apps/sort/dedup.c \
	apps/sort/file_list.c \
	apps/sort/file_list.h \
	apps/sort/merge.c \
	apps/sort/merge.h \
	apps/sort/order.c \
	apps/sort/order.h \
	apps/sort/shuffle.c \
	apps/sort/sort.c \
	apps/sort_keys/encode.c \
	apps/sort_keys/encode.h \
	apps/sort_keys/number.c \
	apps/sort_keys/number.h \
	apps/sort_keys/spec.c \
	apps/sort_keys/spec.h \
	apps/sort_keys/version.c \
	apps/sort_keys/version.h \
	apps/sql/display.c \
	apps/sql/display.h \
	apps/sql/prompt.c \
	apps/sql/script.c \
	apps/sql/script.h \
	apps/sql/sql.c \
	apps/stream/aggregate.c \
	apps/stream/aggregate.h \
	apps/stream/combiner.c \
	apps/stream/combiner.h \
	apps/stream/configure.c \
	apps/stream/environment.c \
	apps/stream/environment.h \
	apps/stream/java.c \
	apps/stream/java.h \
	apps/stream/lines.h \
	apps/stream/list.c \
	apps/stream/list.h \
	apps/stream/map.c \
	apps/stream/mentions.c \
	apps/stream/mentions.h \
	apps/stream/order.c \
	apps/stream/order.h \
	apps/stream/paths.c \
	apps/stream/paths.h \
	apps/stream/problem.c \
	apps/stream/problem.h \
	apps/stream/process.c \
	apps/stream/process.h \
	apps/stream/program.c \
	apps/stream/program.h \
	apps/stream/properties.c \
	apps/stream/properties.h \
	apps/stream/reduce.c \
	apps/stream/reports.c \
	apps/stream/reports.h \
	apps/stream/shipping.c \
	apps/stream/shipping.h \
	apps/stream/stream.c \
	apps/stream/streaming.h \
	apps/stream/task.c \
	apps/stream/task.h \
	apps/tables/cells.c \
	apps/tables/cells.h \
	apps/tables/convert.c \
	apps/tables/extremes.c \
	apps/tables/extremes.h \
	apps/tables/groupby.c \
	apps/tables/grouping.c \
	apps/tables/grouping.h \
	apps/tables/join.c \
	apps/tables/lone_key.c \
	apps/tables/lone_key.h \
	apps/tables/naming.c \
	apps/tables/naming.h \
	apps/tables/pairing.c \
	apps/tables/pairing.h \
	apps/tables/pairing_config.h \
	apps/tables/rivals.c \
	apps/tables/rivals.h \
	apps/text/bag.c \
	apps/text/bag.h \
	apps/text/block.c \
	apps/text/block.h \
	apps/text/centroids.c \
	apps/text/centroids.h \
	apps/text/corpus.c \
	apps/text/corpus.h \
	apps/text/documents.c \
	apps/text/documents.h \
	apps/text/index.c \
	apps/text/kmeans.c \
	apps/text/neighbours.c \
	apps/text/neighbours.h \
	apps/text/ngrams.c \
	apps/text/ngrams.h \
	apps/text/seeding.c \
	apps/text/seeding.h \
	apps/text/similar.c \
	apps/text/term_lists.c \
	apps/text/term_lists.h \
	apps/text/tfidf.c \
	apps/text/vectors.c \
	apps/text/vectors.h \
	apps/text/wordcount.c \
	apps/text/words.c \
	apps/text/words.h

bin_PROGRAMS = spillway
spillway_SOURCES = $(app_sources)
spillway_LDADD = libspillway.a $(SNAPPY_ARCHIVE) $(library_dependencies) $(EDIT_LIBS)

# The man page and the completion both follow --help, so the three cannot disagree.
nodist_man_MANS = spillway.1
CLEANFILES += spillway.1
spillway.1: spillway docs/spillway.1.in scripts/man-page.sh
	$(AM_V_GEN)$(srcdir)/scripts/man-page.sh ./spillway $(srcdir)/docs/spillway.1.in >$@.new
	$(AM_V_at)mv $@.new $@

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = apps/completion/spillway

dist_doc_DATA = apps/examples/requeue.sbatch

noinst_PROGRAMS = \
	apps/examples/factors \
	apps/examples/pagerank \
	apps/examples/wordcount

apps_examples_factors_LDADD = libspillway.la
apps_examples_factors_LDFLAGS = $(AM_LDFLAGS) -no-install
apps_examples_pagerank_LDADD = libspillway.la -lm
apps_examples_pagerank_LDFLAGS = $(AM_LDFLAGS) -no-install
apps_examples_wordcount_LDADD = libspillway.la
apps_examples_wordcount_LDFLAGS = $(AM_LDFLAGS) -no-install

.PHONY: lint
lint:
	$(AM_V_at)$(srcdir)/scripts/lint.sh -std=c11 $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) $(WARNINGS)

EXTRA_DIST = \
	CONTRIBUTING.md \
	.clang-format \
	.clang-tidy \
	README.md \
	docs \
	engine/executor/cluster/spark_bridge.py \
	engine/report/page.html \
	libspillway.sym \
	mypy.ini \
	ruff.toml \
	scripts

include tests/Makefrag.am
include apps/python/Makefrag.am
