AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(builddir) $(GLIB_CFLAGS) $(JANSSON_CFLAGS) \
	$(SQLITE_CFLAGS) $(ZLIB_CFLAGS) $(LZMA_CFLAGS) $(DW_CFLAGS) \
	$(CURL_CFLAGS) $(MHD_CFLAGS) $(GNUTLS_CFLAGS) $(PROTOBUF_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat-security -Wvla -Wno-missing-field-initializers -fstack-protector-strong \
	$(WERROR) $(SANITIZE)

# The programs take from this archive only the objects that they use.
noinst_LIBRARIES = libpmprof.a
libpmprof_a_SOURCES = \
	src/base/child.c src/base/child.h \
	src/base/clock.c src/base/clock.h \
	src/base/command.c src/base/command.h \
	src/base/draft.c src/base/draft.h \
	src/base/error.c src/base/error.h \
	src/base/file.c src/base/file.h \
	src/base/gzip.c src/base/gzip.h \
	src/base/http.c src/base/http.h \
	src/base/json.c src/base/json.h \
	src/base/listen.c src/base/listen.h \
	src/base/log.c src/base/log.h \
	src/base/privilege.c src/base/privilege.h \
	src/base/progress.c src/base/progress.h \
	src/base/ranges.c src/base/ranges.h \
	src/base/secret.c src/base/secret.h \
	src/base/text.c src/base/text.h \
	src/base/units.c src/base/units.h \
	src/base/worker.c src/base/worker.h \
	src/profile/capture.c src/profile/capture.h \
	src/profile/crowd.c src/profile/crowd.h \
	src/profile/experiments.c src/profile/experiments.h \
	src/profile/functions.c src/profile/functions.h \
	src/profile/heap_stats.h \
	src/profile/history.c src/profile/history.h \
	src/profile/id.c src/profile/id.h \
	src/profile/labels.c src/profile/labels.h \
	src/profile/ledger.c src/profile/ledger.h \
	src/profile/moments.h \
	src/profile/names.c src/profile/names.h \
	src/profile/profile.c src/profile/profile.h \
	src/profile/rehome.c src/profile/rehome.h \
	src/profile/selector.c src/profile/selector.h \
	src/profile/series.c src/profile/series.h \
	src/profile/spread.c src/profile/spread.h \
	src/profile/stack.c src/profile/stack.h \
	src/profile/tree.c src/profile/tree.h \
	src/proc/family.c src/proc/family.h \
	src/proc/headroom.c src/proc/headroom.h \
	src/proc/kernel_stack.c src/proc/kernel_stack.h \
	src/proc/maps.c src/proc/maps.h \
	src/proc/memory.h \
	src/proc/process.c src/proc/process.h \
	src/proc/refusal.c src/proc/refusal.h \
	src/proc/root.c src/proc/root.h \
	src/proc/stat.c src/proc/stat.h \
	src/proc/table.c src/proc/table.h \
	src/proc/value.c src/proc/value.h \
	src/capture/ambush.c src/capture/ambush.h \
	src/capture/arch.h \
	src/capture/borrow.c src/capture/borrow.h \
	src/capture/call.c src/capture/call.h \
	src/capture/copier.c src/capture/copier.h \
	src/capture/descriptor.c src/capture/descriptor.h \
	src/capture/detour.h \
	src/capture/freeze.c src/capture/freeze.h \
	src/capture/mirror.c src/capture/mirror.h \
	src/capture/parking.c src/capture/parking.h \
	src/capture/pass.c src/capture/pass.h \
	src/capture/replica.c src/capture/replica.h \
	src/capture/replicate.c src/capture/replicate.h \
	src/capture/scheduling.c src/capture/scheduling.h \
	src/capture/seccomp.c src/capture/seccomp.h \
	src/capture/snapshot.c src/capture/snapshot.h \
	src/capture/stop.c src/capture/stop.h \
	src/capture/tag_reader.c src/capture/tag_reader.h \
	src/capture/thread.c src/capture/thread.h \
	src/capture/tls.c src/capture/tls.h \
	src/capture/tracer.c src/capture/tracer.h \
	src/symbols/binary.c src/symbols/binary.h \
	src/symbols/data_names.c src/symbols/data_names.h \
	src/symbols/debug_files.c src/symbols/debug_files.h \
	src/symbols/debuginfod.c src/symbols/debuginfod.h \
	src/symbols/elf_file.c src/symbols/elf_file.h \
	src/symbols/extents.c src/symbols/extents.h \
	src/symbols/frames.c src/symbols/frames.h \
	src/symbols/go_table.c src/symbols/go_table.h \
	src/symbols/image.c src/symbols/image.h \
	src/symbols/mapped_file.c src/symbols/mapped_file.h \
	src/symbols/perf_map.c src/symbols/perf_map.h \
	src/symbols/relocations.c src/symbols/relocations.h \
	src/symbols/source.c src/symbols/source.h \
	src/symbols/space.c src/symbols/space.h \
	src/symbols/symtab.c src/symbols/symtab.h \
	src/symbols/variable_type.c \
	src/symbols/variables.c src/symbols/variables.h \
	src/container/cgroup.c src/container/cgroup.h \
	src/container/entry.c src/container/entry.h \
	src/container/filter.c src/container/filter.h \
	src/container/labels.c src/container/labels.h \
	src/container/membership.c src/container/membership.h \
	src/container/scope.c src/container/scope.h \
	src/codec/answers.c src/codec/answers.h \
	src/codec/batch.c src/codec/batch.h \
	src/codec/capture_json.c src/codec/capture_json.h \
	src/codec/dump.c src/codec/dump.h \
	src/codec/dump_frame.c src/codec/dump_frame.h \
	src/codec/dump_line.c src/codec/dump_line.h \
	src/codec/folded.c src/codec/folded.h \
	src/codec/folded_read.c \
	src/codec/foreign.c src/codec/foreign.h \
	src/codec/gdb_output.c src/codec/gdb_output.h \
	src/codec/heaptrack.c src/codec/heaptrack.h \
	src/codec/history_json.c src/codec/history_json.h \
	src/codec/import.c src/codec/import.h \
	src/codec/jemalloc_dump.c src/codec/jemalloc_dump.h \
	src/codec/ledger_json.c src/codec/ledger_json.h \
	src/codec/numbers.c src/codec/numbers.h \
	src/codec/pprof.h \
	src/codec/pprof_read.c \
	src/codec/pprof_write.c \
	src/codec/pt_pmp.c src/codec/pt_pmp.h \
	src/codec/saved_json.c src/codec/saved_json.h \
	src/codec/speedscope.c src/codec/speedscope.h \
	src/codec/spread_json.c src/codec/spread_json.h \
	src/codec/stack_table.c src/codec/stack_table.h \
	src/diff/causes.c src/diff/causes.h \
	src/diff/caveats.c src/diff/caveats.h \
	src/diff/change.c src/diff/change.h \
	src/diff/design.c src/diff/design.h \
	src/diff/diff.c src/diff/diff.h \
	src/diff/estimate.c src/diff/estimate.h \
	src/diff/features.c src/diff/features.h \
	src/diff/heap_change.c src/diff/heap_change.h \
	src/diff/scatter.c src/diff/scatter.h \
	src/diff/stable.c src/diff/stable.h \
	src/diff/student.c src/diff/student.h \
	src/diff/wobble.c src/diff/wobble.h \
	src/gdb/arenas.c src/gdb/arenas.h \
	src/gdb/attach.c src/gdb/attach.h \
	src/gdb/core.c src/gdb/core.h \
	src/gdb/dump.c src/gdb/dump.h \
	src/gdb/guard.c src/gdb/guard.h \
	src/gdb/offline.c src/gdb/offline.h \
	src/gdb/session.c src/gdb/session.h \
	src/unwind/adopt.c src/unwind/adopt.h \
	src/unwind/code.c src/unwind/code.h \
	src/unwind/expression.c src/unwind/expression.h \
	src/unwind/rule.c src/unwind/rule.h \
	src/unwind/shape.c src/unwind/shape.h \
	src/unwind/walk.c src/unwind/walk.h \
	src/heap/allocator.c src/heap/allocator.h \
	src/heap/block_types.c src/heap/block_types.h \
	src/heap/dump_call.c src/heap/dump_call.h \
	src/heap/dump_files.c src/heap/dump_files.h \
	src/heap/dump_stacks.c src/heap/dump_stacks.h \
	src/heap/glibc.c src/heap/glibc.h \
	src/heap/glibc_blocks.c src/heap/glibc_blocks.h \
	src/heap/glibc_caches.c src/heap/glibc_caches.h \
	src/heap/glibc_layout.c src/heap/glibc_layout.h \
	src/heap/graph.c src/heap/graph.h \
	src/heap/inspect.c src/heap/inspect.h \
	src/heap/jemalloc.c src/heap/jemalloc.h \
	src/heap/object_text.c src/heap/object_text.h \
	src/heap/reach.c src/heap/reach.h \
	src/heap/roots.c src/heap/roots.h \
	src/heap/tally.c src/heap/tally.h \
	src/heap/tcmalloc.c src/heap/tcmalloc.h \
	src/store/backend.h \
	src/store/ch_capture.c src/store/ch_capture.h \
	src/store/ch_history.c \
	src/store/ch_lists.c \
	src/store/ch_profile.c \
	src/store/ch_profile_sql.c src/store/ch_profile_sql.h \
	src/store/ch_read.h \
	src/store/ch_rows.c src/store/ch_rows.h \
	src/store/ch_schema.c src/store/ch_schema.h \
	src/store/ch_shard.c src/store/ch_shard.h \
	src/store/ch_sql.c src/store/ch_sql.h \
	src/store/ch_stacks.c src/store/ch_stacks.h \
	src/store/ch_survey.c src/store/ch_survey.h \
	src/store/ch_write.c src/store/ch_write.h \
	src/store/clickhouse.c src/store/clickhouse.h \
	src/store/db.c src/store/db.h \
	src/store/loader.c src/store/loader.h \
	src/store/migrate.c src/store/migrate.h \
	src/store/prune.c src/store/prune.h \
	src/store/query.c src/store/query.h \
	src/store/spool.c src/store/spool.h \
	src/store/sqlite_backend.c \
	src/store/store.c src/store/store.h \
	src/store/write.c src/store/write.h \
	src/render/capture_text.c src/render/capture_text.h \
	src/render/census_text.c src/render/census_text.h \
	src/render/chart.c src/render/chart.h \
	src/render/diff_json.c src/render/diff_json.h \
	src/render/diff_report.c src/render/diff_report.h \
	src/render/heap_stats.c src/render/heap_stats.h \
	src/render/history_report.c src/render/history_report.h \
	src/render/ledger_report.c src/render/ledger_report.h \
	src/render/page.c src/render/page.h \
	src/render/picture.c src/render/picture.h \
	src/render/picture_data.c src/render/picture_data.h \
	src/render/picture_stacks.c src/render/picture_stacks.h \
	src/render/profile_text.c src/render/profile_text.h \
	src/render/stack_text.c src/render/stack_text.h \
	src/render/still.c src/render/still.h \
	src/render/verdict.c src/render/verdict.h \
	src/render/web_assets.c src/render/web_assets.h \
	src/sampler/caller.c src/sampler/caller.h \
	src/sampler/census.c src/sampler/census.h \
	src/sampler/core_capture.c src/sampler/core_capture.h \
	src/sampler/core_writer.c src/sampler/core_writer.h \
	src/sampler/engines.c src/sampler/engines.h \
	src/sampler/environment.c src/sampler/environment.h \
	src/sampler/heap_command.c src/sampler/heap_command.h \
	src/sampler/heap_figures.c src/sampler/heap_figures.h \
	src/sampler/heap_saved.c src/sampler/heap_saved.h \
	src/sampler/heap_source.c src/sampler/heap_source.h \
	src/sampler/malloc_conf.c src/sampler/malloc_conf.h \
	src/sampler/recording.c src/sampler/recording.h \
	src/sampler/root_names.c src/sampler/root_names.h \
	src/sampler/roster.c src/sampler/roster.h \
	src/sampler/sampler.c src/sampler/sampler.h \
	src/sampler/schedule.c src/sampler/schedule.h \
	src/sampler/settings.c src/sampler/settings.h \
	src/sampler/sites.c src/sampler/sites.h \
	src/sampler/subject.c src/sampler/subject.h \
	src/sampler/tag_finder.c src/sampler/tag_finder.h \
	src/sampler/tag_mark.c src/sampler/tag_mark.h \
	src/sampler/tags.c src/sampler/tags.h \
	src/sampler/totals.c src/sampler/totals.h \
	src/sampler/variable_option.c src/sampler/variable_option.h \
	src/upload/client.c src/upload/client.h \
	src/upload/drain.c src/upload/drain.h \
	src/upload/reader.c src/upload/reader.h \
	src/daemon/daemon.c src/daemon/daemon.h \
	src/daemon/job.c src/daemon/job.h \
	src/daemon/lanes.c src/daemon/lanes.h \
	src/daemon/pins.c src/daemon/pins.h \
	src/daemon/sampling.c src/daemon/sampling.h \
	src/daemon/settings.c src/daemon/settings.h \
	src/daemon/shipping.c src/daemon/shipping.h \
	src/daemon/wake.c src/daemon/wake.h \
	src/collector/api.c src/collector/api.h \
	src/collector/intake.c src/collector/intake.h \
	src/collector/route.c src/collector/route.h \
	src/collector/server.c src/collector/server.h \
	src/collector/web.c src/collector/web.h \
	src/cli/access_options.c src/cli/access_options.h \
	src/cli/backend_options.c src/cli/backend_options.h \
	src/cli/config.c src/cli/config.h \
	src/cli/heap.h \
	src/cli/heap_census.c \
	src/cli/heap_profile.c src/cli/heap_profile.h \
	src/cli/heap_stats.c \
	src/cli/options.c src/cli/options.h \
	src/cli/output.c src/cli/output.h \
	src/cli/sampling_options.c src/cli/sampling_options.h \
	src/cli/sources.c src/cli/sources.h \
	src/cli/targets.c src/cli/targets.h \
	src/cli/values.c src/cli/values.h \
	src/corefile/annex.c src/corefile/annex.h \
	src/corefile/corefile.c src/corefile/corefile.h \
	src/corefile/files.c src/corefile/files.h \
	src/corefile/header_page.c src/corefile/header_page.h \
	src/corefile/luggage.c src/corefile/luggage.h \
	src/corefile/mappings.c src/corefile/mappings.h \
	src/corefile/notes.c src/corefile/notes.h \
	src/corefile/segments.c src/corefile/segments.h
if AARCH64
libpmprof_a_SOURCES += src/capture/arch_aarch64.c src/capture/detour_aarch64.c
else
libpmprof_a_SOURCES += src/capture/arch_x86_64.c src/capture/detour_x86_64.c
endif

common_libs = $(SQLITE_LIBS) $(JANSSON_LIBS) $(ZLIB_LIBS) $(GLIB_LIBS) -liberty -lm
sampling_libs = $(DW_LIBS) $(LZMA_LIBS)

include_HEADERS = include/pmprof.h

bin_PROGRAMS = pmprof-once pmprof-daemon pmprof-diff pmprof-report pmprof-heap pmprof-collector
pmprof_once_SOURCES = src/cli/once.c src/cli/once.h src/cli/once_capture.c src/cli/once_record.c
pmprof_once_LDADD = libpmprof.a $(PROTOBUF_LIBS) $(sampling_libs) $(common_libs)
pmprof_daemon_SOURCES = src/cli/daemon.c
pmprof_daemon_LDADD = libpmprof.a $(PROTOBUF_LIBS) $(sampling_libs) $(CURL_LIBS) $(common_libs)
pmprof_diff_SOURCES = src/cli/diff.c
pmprof_diff_LDADD = libpmprof.a $(PROTOBUF_LIBS) $(CURL_LIBS) $(common_libs)
pmprof_report_SOURCES = src/cli/report.c
pmprof_report_LDADD = $(pmprof_diff_LDADD)
pmprof_heap_SOURCES = src/cli/heap.c src/cli/heap_core.c
pmprof_heap_LDADD = $(pmprof_once_LDADD)
pmprof_collector_SOURCES = src/cli/collector.c
pmprof_collector_LDADD = libpmprof.a $(MHD_LIBS) $(GNUTLS_LIBS) $(PROTOBUF_LIBS) $(CURL_LIBS) $(common_libs)

# pmprof-heap preloads this into a user's program, so it is built without the sanitizers.
pacerdir = $(pkglibdir)
pacer_PROGRAMS = pmprof-pacer.so
pmprof_pacer_so_SOURCES = src/heap/pacer.c src/heap/pacer.h
pmprof_pacer_so_CFLAGS = -std=gnu11 -pthread -fPIC -Wall -Wextra $(WERROR)
pmprof_pacer_so_LDFLAGS = -shared
AM_CPPFLAGS += -DPM_LIBRARY_DIR='"$(pkglibdir)"'

# The schema and GDB's command files are compiled in, so a program runs from wherever it is put.
# They are installed too, to be read and used by hand.
gdbdir = $(pkgdatadir)/gdb
dist_gdb_DATA = scripts/gdb/setup.gdb scripts/gdb/backtrace.gdb scripts/gdb/arenas.gdb
schemadir = $(pkgdatadir)/schema
dist_schema_DATA = share/schema/1.sql share/schema/clickhouse-1.sql
clickhouse_queries = \
	share/clickhouse/cells.sql \
	share/clickhouse/clusters.sql \
	share/clickhouse/dumps.sql \
	share/clickhouse/experiments.sql \
	share/clickhouse/labels.sql \
	share/clickhouse/plan.sql \
	share/clickhouse/processes.sql \
	share/clickhouse/readings.sql \
	share/clickhouse/services.sql \
	share/clickhouse/threads.sql \
	share/clickhouse/tracks.sql
web_assets = \
	share/web/axes.js share/web/chart.css share/web/chart.js \
	share/web/dom.js share/web/flame.js share/web/image.svg share/web/numbers.js \
	share/web/page.html share/web/painter.js share/web/palette.css share/web/picture.css \
	share/web/picture.js share/web/stacks.js share/web/start.js share/web/summary.js \
	share/web/table.js share/web/tooltip.js share/web/tree.js
embedded = $(dist_gdb_DATA:.gdb=.gdb.inc) $(dist_schema_DATA:.sql=.sql.inc) $(web_assets:=.inc) \
	$(clickhouse_queries:=.inc)
BUILT_SOURCES = $(embedded) syscalls.inc
CLEANFILES = $(BUILT_SOURCES)

$(embedded): $(dist_gdb_DATA) $(dist_schema_DATA) $(web_assets) $(clickhouse_queries)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	{ od -An -v -td1 $(srcdir)/$(@:.inc=) | sed 's/[0-9][0-9]*/&,/g' && echo 0; } >$@

syscalls.inc:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo '#include <sys/syscall.h>' | $(CC) -E -dM - | \
	sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/{SYS_\1, "\1"},/p' | sort >$@

nodist_libpmprof_a_SOURCES = share/pprof.pb-c.c share/pprof.pb-c.h
BUILT_SOURCES += $(nodist_libpmprof_a_SOURCES)
dist_noinst_DATA = share/pprof.proto

share/pprof.pb-c.h: share/pprof.pb-c.c
share/pprof.pb-c.c: share/pprof.proto
	$(AM_V_GEN)$(PROTOC) --proto_path=$(srcdir) --c_out=. $(srcdir)/share/pprof.proto

# Pages share the text of common options.
man_MANS = man/pmprof-once.1 man/pmprof-diff.1 man/pmprof-report.1 man/pmprof-heap.1 \
	man/pmprof-daemon.8 man/pmprof-collector.8
man_sources = man/pmprof-once.1.in man/pmprof-diff.1.in man/pmprof-report.1.in \
	man/pmprof-heap.1.in man/pmprof-daemon.8.in man/pmprof-collector.8.in \
	man/stores.inc man/pyroscope.inc man/targets.inc man/core.inc man/shared.inc man/sources.inc
CLEANFILES += $(man_MANS)

$(man_MANS): $(man_sources)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e '/" TARGETS$$/r $(srcdir)/man/targets.inc' \
		-e '/" STORES$$/r $(srcdir)/man/stores.inc' \
		-e '/" PYROSCOPE$$/r $(srcdir)/man/pyroscope.inc' \
		-e '/" CORE$$/r $(srcdir)/man/core.inc' \
		-e '/" SOURCES$$/r $(srcdir)/man/sources.inc' \
		-e '/" SHARED$$/r $(srcdir)/man/shared.inc' $(srcdir)/$@.in >$@

dist_doc_DATA = \
	README.md \
	docs/architecture.md \
	docs/binaries.md \
	docs/census.md \
	docs/containers.md \
	docs/cores.md \
	docs/diff.md \
	docs/experiments.md \
	docs/files.md \
	docs/formats.md \
	docs/heap-profiles.md \
	docs/heap-statistics.md \
	docs/leak-hunt.md \
	docs/memory-over-time.md \
	docs/performance.md \
	docs/pictures.md \
	docs/profiling.md \
	docs/requests.md \
	docs/safety.md \
	docs/diff.png

check_PROGRAMS = tests/unit/units tests/simulation/simulate tests/simulation/load
tests_simulation_load_SOURCES = tests/simulation/load.c tests/simulation/settings.h \
	tests/simulation/fleet.c tests/simulation/fleet.h
tests_simulation_load_LDADD = $(pmprof_diff_LDADD)
tests_simulation_simulate_SOURCES = tests/simulation/simulate.c tests/simulation/world.c tests/simulation/world.h
tests_simulation_simulate_LDADD = $(pmprof_diff_LDADD)
tests_unit_units_SOURCES = \
	tests/unit/base.c \
	tests/unit/codec.c \
	tests/unit/container.c \
	tests/unit/diff.c \
	tests/unit/growth.c \
	tests/unit/heap_diff.c \
	tests/unit/import.c \
	tests/unit/ledger.c \
	tests/unit/main.c \
	tests/unit/proc.c \
	tests/unit/samples.c tests/unit/samples.h \
	tests/unit/schedule.c \
	tests/unit/seccomp.c \
	tests/unit/store.c \
	tests/unit/symbols.c \
	tests/unit/units.h \
	tests/unit/unwind.c
tests_unit_units_LDADD = libpmprof.a $(CMOCKA_LIBS) $(PROTOBUF_LIBS) $(sampling_libs) \
	$(CURL_LIBS) $(common_libs)

system_tests = \
	tests/system/aarch64.bats \
	tests/system/attaching.bats \
	tests/system/binaries.bats \
	tests/system/calls.bats \
	tests/system/census.bats \
	tests/system/clickhouse.bats \
	tests/system/commands.bats \
	tests/system/containers.bats \
	tests/system/cores.bats \
	tests/system/daemon.bats \
	tests/system/diff.bats \
	tests/system/files.bats \
	tests/system/fleet.bats \
	tests/system/gdb.bats \
	tests/system/harm.bats \
	tests/system/heap-profile.bats \
	tests/system/heap-stats.bats \
	tests/system/host.bats \
	tests/system/leak-hunt.bats \
	tests/system/memory.bats \
	tests/system/once.bats \
	tests/system/pictures.bats \
	tests/system/recording.bats \
	tests/system/report.bats \
	tests/system/runtimes.bats \
	tests/system/statistics.bats \
	tests/system/stores.bats \
	tests/system/tags.bats
test_support = \
	tests/bench/capture.sh \
	tests/bench/census.sh \
	tests/bench/diff.sh \
	tests/bench/fleet.sh \
	tests/bench/import.sh \
	tests/bench/measure.sh \
	tests/bench/page.js \
	tests/bench/pictures.sh \
	tests/bench/run \
	tests/bench/whole.sh \
	tests/system/awkward.jq \
	tests/system/batch-v1.json \
	tests/system/canonical.jq \
	tests/system/chdb-front.js \
	tests/system/clickhouse.bash \
	tests/system/containers.bash \
	tests/system/glibcs.bash \
	tests/system/helpers.bash \
	tests/system/quickstart \
	tests/system/run \
	tests/system/stores.bash \
	tests/system/validate.js \
	tests/targets/aarch64/locals.c \
	tests/targets/aarch64/locate.c \
	tests/targets/aarch64/record.c \
	tests/targets/aarch64/replay.c \
	tests/targets/allocations.c \
	tests/targets/allocators.c \
	tests/targets/borrowed.c \
	tests/targets/census/churn.c \
	tests/targets/census/leaks.c \
	tests/targets/census/objects.cc \
	tests/targets/census/wide.c \
	tests/targets/chaos.c \
	tests/targets/crash.c \
	tests/targets/deny.c \
	tests/targets/filter.h \
	tests/targets/frames.c \
	tests/targets/generated.c \
	tests/targets/heap.c \
	tests/targets/killed_caller.c \
	tests/targets/names.cc \
	tests/targets/plugin.c \
	tests/targets/relay.c \
	tests/targets/runtimes/Work.cs tests/targets/runtimes/Work.java \
	tests/targets/runtimes/cache.rs \
	tests/targets/runtimes/dotnet-build \
	tests/targets/runtimes/profiled.go \
	tests/targets/runtimes/work.go tests/targets/runtimes/work.js tests/targets/runtimes/work.py tests/targets/runtimes/work.rs \
	tests/targets/service.c \
	tests/targets/shares.c \
	tests/targets/signal_counter.c \
	tests/targets/tags/requests.c \
	tests/targets/tags/threads.c \
	tests/targets/tags/variables.c \
	tests/targets/target.h \
	tests/targets/threads.c \
	tests/targets/trend.c \
	tests/targets/waits.c \
	tests/web/browser.js \
	tests/web/diff.js \
	tests/web/heap.js \
	tests/web/launch.js \
	tests/web/memory.js \
	tests/web/profile.js \
	tests/web/recorded.js

include $(srcdir)/net.am
include $(srcdir)/spool.am
include $(srcdir)/pyroscope.am
include $(srcdir)/web.am

TESTS = tests/unit/units $(system_tests)
TEST_EXTENSIONS = .bats
tap_driver = env AM_TAP_AWK='$(AWK)' $(SHELL) $(srcdir)/build-aux/tap-driver.sh
LOG_DRIVER = $(tap_driver)
BATS_LOG_DRIVER = $(tap_driver)
BATS_LOG_COMPILER = $(srcdir)/tests/system/run
AM_TESTS_ENVIRONMENT = export PMPROF_BUILD='$(abs_builddir)' PMPROF_SANITIZE='$(SANITIZE)';

.PHONY: bench
bench: $(bin_PROGRAMS) tests/simulation/simulate tests/simulation/load
	PMPROF_BUILD='$(abs_builddir)' $(srcdir)/tests/bench/run $(BENCH)

mostlyclean-local:
	rm -rf test-targets

EXTRA_DIST = tests/system/.shellcheckrc \
	LICENSE CONTRIBUTING.md README .clang-format .clang-tidy eslint.config.js package.json \
	package-lock.json tsconfig.json $(web_assets) share/web/types.d.ts scripts/quickstart \
	scripts/check scripts/common.sh scripts/lint share/demo/service.c share/demo/leaky.cc $(man_sources) $(system_tests) \
	$(test_support) $(clickhouse_queries)
