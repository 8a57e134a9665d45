ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(srcdir) -I$(srcdir)/include \
	$(ZSTD_CFLAGS) $(ZLIB_CFLAGS) $(LZMA_CFLAGS) $(LMDB_CFLAGS) $(XXHASH_CFLAGS) \
	$(JANSSON_CFLAGS) $(UTF8PROC_CFLAGS) $(CMOCKA_CFLAGS)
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
	include/spillway/dataset.h \
	include/spillway/function.h \
	include/spillway/host.h \
	include/spillway/job.h \
	include/spillway/key.h \
	include/spillway/pipe.h \
	include/spillway/record.h \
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
	spill/hash.c \
	spill/hash.h \
	spill/index.c \
	spill/index.h \
	spill/io.c \
	spill/io.h \
	spill/merge.c \
	spill/merge.h \
	spill/radix.c \
	spill/radix.h \
	spill/run.c \
	spill/run.h \
	spill/run_writer.c \
	spill/run_writer.h \
	spill/sink.c \
	spill/sink.h \
	spill/sorter.c \
	spill/sorter.h \
	spill/table.c

formats_sources = \
	formats/archive.c \
	formats/archive.h \
	formats/binary.c \
	formats/binary.h \
	formats/binary_encoder.c \
	formats/binary_reader.c \
	formats/copies.c \
	formats/copies.h \
	formats/decoder.c \
	formats/decoder.h \
	formats/destination.c \
	formats/destination.h \
	formats/encoder.c \
	formats/encoder.h \
	formats/heap.c \
	formats/heap.h \
	formats/input.c \
	formats/input.h \
	formats/key.c \
	formats/listing.c \
	formats/locator.c \
	formats/locator.h \
	formats/masks.h \
	formats/output.c \
	formats/output.h \
	formats/output_kind.h \
	formats/output_packed.c \
	formats/output_staged.c \
	formats/output_stream.c \
	formats/reader.h \
	formats/scan.c \
	formats/scan.h \
	formats/spool.c \
	formats/staging.c \
	formats/staging.h \
	formats/table/cell.c \
	formats/table/csv.c \
	formats/table/csv.h \
	formats/table/csv_scan.c \
	formats/table/csv_seek.c \
	formats/table/decimal.c \
	formats/table/json.c \
	formats/table/json.h \
	formats/table/layout.c \
	formats/table/layout.h \
	formats/table/names.c \
	formats/table/names.h \
	formats/table/reader.c \
	formats/table/reader.h \
	formats/table/request.c \
	formats/table/request.h \
	formats/table/row_text.c \
	formats/table/shaper.c \
	formats/table/shaper.h \
	formats/text_reader.c \
	formats/unpacker.c \
	formats/unpacker.h \
	formats/window.c \
	formats/window.h

engine_sources = \
	engine/actions.c \
	engine/appender.c \
	engine/appender.h \
	engine/backlog.c \
	engine/backlog.h \
	engine/call.c \
	engine/call.h \
	engine/chain.c \
	engine/child.c \
	engine/cluster/cluster.c \
	engine/cluster/cluster.h \
	engine/cluster/frame.c \
	engine/cluster/frame.h \
	engine/cluster/launch.c \
	engine/cluster/launch.h \
	engine/cluster/node.c \
	engine/cluster/parcel.c \
	engine/cluster/parcel.h \
	engine/cluster/remote.c \
	engine/cluster/remote.h \
	engine/code.c \
	engine/code.h \
	engine/compact.c \
	engine/compact.h \
	engine/counters.c \
	engine/counters.h \
	engine/cutter.c \
	engine/cutter.h \
	engine/driver.c \
	engine/driver.h \
	engine/executor.h \
	engine/explain.c \
	engine/feed.c \
	engine/feed.h \
	engine/file_split.c \
	engine/file_split.h \
	engine/fingerprint.c \
	engine/fingerprint.h \
	engine/graph.c \
	engine/graph.h \
	engine/groups.c \
	engine/groups.h \
	engine/host.c \
	engine/isolate.c \
	engine/isolate.h \
	engine/iterator.c \
	engine/iterator.h \
	engine/job.c \
	engine/job.h \
	engine/machine.c \
	engine/machine.h \
	engine/narrow.c \
	engine/needs.c \
	engine/needs.h \
	engine/pairs.c \
	engine/partitioner.c \
	engine/partitioner.h \
	engine/phase.c \
	engine/phase.h \
	engine/pipe.c \
	engine/plan.c \
	engine/plan.h \
	engine/pool.c \
	engine/pool.h \
	engine/prepare.c \
	engine/readers.c \
	engine/readers.h \
	engine/rekey.c \
	engine/rekey.h \
	engine/repair.c \
	engine/repair.h \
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
	engine/save.c \
	engine/scaffold.c \
	engine/scaffold.h \
	engine/scratch.c \
	engine/scratch.h \
	engine/services.c \
	engine/settings.c \
	engine/settings.h \
	engine/shapes.c \
	engine/shapes.h \
	engine/shares.c \
	engine/shares.h \
	engine/shuffles.c \
	engine/snapshot.c \
	engine/snapshot.h \
	engine/sources.c \
	engine/spawn.c \
	engine/spawn.h \
	engine/stage.c \
	engine/stage.h \
	engine/status.c \
	engine/store.c \
	engine/store.h \
	engine/store_txn.c \
	engine/store_txn.h \
	engine/stores.c \
	engine/tables.c \
	engine/tables.h \
	engine/task.c \
	engine/task.h \
	engine/tidy.c \
	engine/tidy.h \
	engine/top.c \
	engine/walk.c \
	engine/walk.h \
	engine/workdir.c \
	engine/workdir.h \
	engine/worker.c \
	engine/worker.h

library_dependencies = $(ZSTD_LIBS) $(ZLIB_LIBS) $(LZMA_LIBS) $(LMDB_LIBS) $(JANSSON_LIBS) \
	$(UTF8PROC_LIBS) $(SYSTEM_LIBS)

# Everything is compiled once, into this. Unit tests link it to reach the internals.
noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES = $(spill_sources) $(formats_sources) $(engine_sources)
libinternal_la_LIBADD = $(library_dependencies)
# The assembler includes them, unseen by dependency tracking.
engine/cluster/launch.lo: engine/cluster/spark_bridge.py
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
	apps/cli/facts.c \
	apps/cli/facts.h \
	apps/cli/job.c \
	apps/cli/job.h \
	apps/cli/options.c \
	apps/cli/options.h \
	apps/cli/places.c \
	apps/cli/places.h \
	apps/cli/progress.c \
	apps/cli/progress.h \
	apps/cli/signals.c \
	apps/cli/signals.h \
	apps/cli/stats.c \
	apps/cli/stats.h \
	apps/cli/table_options.c \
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
	apps/graph/names.c \
	apps/graph/names.h \
	apps/graph/ranks.c \
	apps/graph/ranks.h \
	apps/graph/rows.c \
	apps/graph/rows.h \
	apps/graph/tiles.c \
	apps/graph/tiles.h \
	apps/keys/encode.c \
	apps/keys/encode.h \
	apps/keys/number.c \
	apps/keys/number.h \
	apps/keys/spec.c \
	apps/keys/spec.h \
	apps/keys/version.c \
	apps/keys/version.h \
	apps/logs/entry.c \
	apps/logs/entry.h \
	apps/sort/check.c \
	apps/sort/check.h \
	apps/sort/columns.c \
	apps/sort/columns.h \
	apps/sort/file_list.c \
	apps/sort/file_list.h \
	apps/sort/merge.c \
	apps/sort/merge.h \
	apps/sort/order.c \
	apps/sort/order.h \
	apps/stream/aggregate.c \
	apps/stream/aggregate.h \
	apps/stream/combiner.c \
	apps/stream/combiner.h \
	apps/stream/configure.c \
	apps/stream/java.c \
	apps/stream/java.h \
	apps/stream/lines.h \
	apps/stream/list.c \
	apps/stream/list.h \
	apps/stream/map.c \
	apps/stream/order.c \
	apps/stream/order.h \
	apps/stream/paths.c \
	apps/stream/paths.h \
	apps/stream/program.c \
	apps/stream/program.h \
	apps/stream/properties.c \
	apps/stream/properties.h \
	apps/stream/reduce.c \
	apps/stream/shipping.c \
	apps/stream/shipping.h \
	apps/stream/streaming.h \
	apps/stream/task.c \
	apps/stream/task.h \
	apps/tables/aggregates.c \
	apps/tables/aggregates.h \
	apps/tables/cells.c \
	apps/tables/cells.h \
	apps/tables/grouping.c \
	apps/tables/grouping.h \
	apps/tables/pairing.c \
	apps/tables/pairing.h \
	apps/tables/total.c \
	apps/tables/total.h \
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
	apps/text/neighbours.c \
	apps/text/neighbours.h \
	apps/text/ngrams.c \
	apps/text/ngrams.h \
	apps/text/seeding.c \
	apps/text/seeding.h \
	apps/text/vectors.c \
	apps/text/vectors.h \
	apps/text/words.c \
	apps/text/words.h

command_sources = \
	apps/commands/clean.c \
	apps/commands/dedup.c \
	apps/commands/groupby.c \
	apps/commands/index.c \
	apps/commands/join.c \
	apps/commands/kmeans.c \
	apps/commands/logstats.c \
	apps/commands/pagerank.c \
	apps/commands/python.c \
	apps/commands/reverse_links.c \
	apps/commands/shuffle.c \
	apps/commands/similar.c \
	apps/commands/sort.c \
	apps/commands/status.c \
	apps/commands/stream.c \
	apps/commands/tfidf.c \
	apps/commands/wordcount.c

bin_PROGRAMS = spillway
spillway_SOURCES = apps/main.c $(app_sources) $(command_sources)
spillway_LDADD = libspillway.a $(library_dependencies)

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
	.clang-format \
	.clang-tidy \
	README.md \
	docs \
	engine/cluster/spark_bridge.py \
	engine/report/page.html \
	libspillway.sym \
	mypy.ini \
	ruff.toml \
	scripts

include tests/Makefrag.am
include apps/python/Makefrag.am
