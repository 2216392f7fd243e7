AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(builddir) $(GLIB_CFLAGS) $(JANSSON_CFLAGS) \
	$(SQLITE_CFLAGS) $(ZLIB_CFLAGS) $(LZMA_CFLAGS) $(DW_CFLAGS) $(SECCOMP_CFLAGS) \
	$(CURL_CFLAGS) $(MHD_CFLAGS) $(GNUTLS_CFLAGS) $(PROTOBUF_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat-security -Wvla -Wno-missing-field-initializers -fstack-protector-strong \
	$(WERROR) $(SANITIZE)

# The programs take from this archive only the objects that they use.
noinst_LIBRARIES = libpmprof.a
libpmprof_a_SOURCES =
include $(srcdir)/src/accounting/sources.am
include $(srcdir)/src/arch/sources.am
include $(srcdir)/src/base/sources.am
include $(srcdir)/src/capture/sources.am
include $(srcdir)/src/changes/sources.am
include $(srcdir)/src/cli/sources.am
include $(srcdir)/src/collector/sources.am
include $(srcdir)/src/container/sources.am
include $(srcdir)/src/corefile/sources.am
include $(srcdir)/src/daemon/sources.am
include $(srcdir)/src/diff/sources.am
include $(srcdir)/src/formats/sources.am
include $(srcdir)/src/gdb/sources.am
include $(srcdir)/src/heap/sources.am
include $(srcdir)/src/inject/sources.am
include $(srcdir)/src/memory/sources.am
include $(srcdir)/src/naming/sources.am
include $(srcdir)/src/net/sources.am
include $(srcdir)/src/proc/sources.am
include $(srcdir)/src/profile/sources.am
include $(srcdir)/src/protocol/sources.am
include $(srcdir)/src/render/sources.am
include $(srcdir)/src/runtime/sources.am
include $(srcdir)/src/sampler/sources.am
include $(srcdir)/src/sandbox/sources.am
include $(srcdir)/src/settings/sources.am
include $(srcdir)/src/store/sources.am
include $(srcdir)/src/symbols/sources.am
include $(srcdir)/src/tags/sources.am
include $(srcdir)/src/unwind/sources.am
include $(srcdir)/src/upload/sources.am
include $(srcdir)/src/waits/sources.am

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

helperdir = $(pkglibdir)
helper_PROGRAMS = pmprof-malloc.so pmprof-dac pmprof-symbolizer
include $(srcdir)/src/preload/sources.am
AM_CPPFLAGS += -DPM_LIBRARY_DIR='"$(pkglibdir)"' -DPM_PROGRAM_DIR='"$(bindir)"'

pmprof_symbolizer_SOURCES = src/naming/symbolizer/main.c \
	src/naming/symbolizer/answers.c src/naming/symbolizer/answers.h
pmprof_symbolizer_LDADD = libpmprof.a $(SECCOMP_LIBS) $(sampling_libs) $(common_libs)

# The sanitizers cannot work in this one's sandbox, so it has its own copy of base.
pmprof_dac_SOURCES = $(arch_register_sources) \
	src/base/error.c src/base/file.c src/base/json.c src/base/privilege.c src/sandbox/sandbox.c \
	src/runtime/dotnet/sandbox/com.c src/runtime/dotnet/sandbox/com.h \
	src/runtime/dotnet/sandbox/frame_questions.c \
	src/runtime/dotnet/sandbox/heap_roots.c src/runtime/dotnet/sandbox/heap_sos.h \
	src/runtime/dotnet/sandbox/heap_statics.c src/runtime/dotnet/sandbox/heap_types.c \
	src/runtime/dotnet/sandbox/connection.c src/runtime/dotnet/sandbox/connection.h \
	src/runtime/dotnet/sandbox/main.c \
	src/runtime/dotnet/sandbox/question.h \
	src/runtime/dotnet/sandbox/sandbox.c src/runtime/dotnet/sandbox/sandbox.h \
	src/runtime/dotnet/sandbox/target.c src/runtime/dotnet/sandbox/target.h
pmprof_dac_CFLAGS = $(AM_CFLAGS) -fno-sanitize=all
pmprof_dac_LDADD = $(SECCOMP_LIBS) $(JANSSON_LIBS) $(GLIB_LIBS) -ldl

# The schema and GDB's command files are compiled in, so a program runs from wherever it is put.
# They are installed too, to be read and used by hand.
gdbdir = $(pkgdatadir)/gdb
dist_gdb_DATA = scripts/gdb/setup.gdb scripts/gdb/backtrace.gdb scripts/gdb/arenas.gdb
schemadir = $(pkgdatadir)/schema
dist_schema_DATA = \
	share/schema/1.sql \
	share/schema/2.sql \
	share/schema/clickhouse-1.sql \
	share/schema/clickhouse-2.sql \
	share/schema/clickhouse-cluster.sql \
	share/schema/trace-1.sql
clickhouse_queries = \
	share/clickhouse/cells.sql \
	share/clickhouse/clusters.sql \
	share/clickhouse/dumps.sql \
	share/clickhouse/experiments.sql \
	share/clickhouse/labels.sql \
	share/clickhouse/lifetimes.sql \
	share/clickhouse/plan.sql \
	share/clickhouse/processes.sql \
	share/clickhouse/readings.sql \
	share/clickhouse/services.sql \
	share/clickhouse/set_cpu.sql \
	share/clickhouse/threads.sql \
	share/clickhouse/timeline.sql \
	share/clickhouse/tracks.sql
web_assets = \
	share/web/app.css \
	share/web/app.html \
	share/web/app.js \
	share/web/app_changes.js \
	share/web/app_client.js \
	share/web/app_controls.js \
	share/web/app_export.js \
	share/web/app_notices.js \
	share/web/app_overview.js \
	share/web/app_state.js \
	share/web/app_timeline.js \
	share/web/axes.js \
	share/web/chart.css \
	share/web/chart.js \
	share/web/dom.js \
	share/web/flame.js \
	share/web/icon.svg \
	share/web/image.svg \
	share/web/lines.js \
	share/web/numbers.js \
	share/web/page.html \
	share/web/painter.js \
	share/web/palette.css \
	share/web/picture.css \
	share/web/picture.js \
	share/web/stacks.js \
	share/web/start.js \
	share/web/summary.js \
	share/web/table.js \
	share/web/tooltip.js \
	share/web/trace.js \
	share/web/tree.js
embedded = $(dist_gdb_DATA:.gdb=.gdb.inc) $(dist_schema_DATA:.sql=.sql.inc) $(web_assets:=.inc) \
	$(clickhouse_queries:=.inc)
BUILT_SOURCES = $(embedded) syscalls.inc
CLEANFILES = $(BUILT_SOURCES)

# Each is a string literal, so files that are included one after another make one text.
$(embedded): $(dist_gdb_DATA) $(dist_schema_DATA) $(web_assets) $(clickhouse_queries) Makefile.am
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	od -An -v -to1 $(srcdir)/$(@:.inc=) | sed 's/ /\\/g; s/.*/"&"/' >$@

syscalls.inc:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo '#include <sys/syscall.h>' | $(CC) -E -dM - | \
	sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/{SYS_\1, "\1"},/p' | sort >$@

nodist_libpmprof_a_SOURCES = share/pprof.pb-c.c share/pprof.pb-c.h
BUILT_SOURCES += $(nodist_libpmprof_a_SOURCES)
dist_noinst_DATA = share/pprof.proto

share/pprof.pb-c.h: share/pprof.pb-c.c
share/pprof.pb-c.c: share/pprof.proto
	$(AM_V_GEN)$(PROTOC) --proto_path=$(srcdir) --c_out=. $(srcdir)/share/pprof.proto

include $(srcdir)/man/pages.am
include $(srcdir)/docs/pages.am
include $(srcdir)/tests/tests.am

EXTRA_DIST = \
	$(clickhouse_queries) \
	$(man_sources) \
	$(system_tests) \
	$(test_support) \
	$(web_assets) \
	.clang-format \
	.clang-tidy \
	.dockerignore \
	CONTRIBUTING.md \
	LICENSE \
	README \
	debian/changelog \
	debian/control \
	debian/copyright \
	debian/not-installed \
	debian/pmprof-agent.install \
	debian/pmprof-agent.pmprof-daemon.service \
	debian/pmprof-agent.prerm \
	debian/pmprof-collector.install \
	debian/pmprof-collector.prerm \
	debian/pmprof-collector.service \
	debian/pmprof-common.install \
	debian/pmprof-dev.install \
	debian/pmprof-tools.install \
	debian/rules \
	debian/source/format \
	debian/source/lintian-overrides \
	eslint.config.js \
	package-lock.json \
	package.json \
	scripts/build-packages \
	scripts/bundle \
	scripts/check \
	scripts/check-install \
	scripts/check-vm \
	scripts/common.sh \
	scripts/demo.sh \
	scripts/lint \
	scripts/place-unit.awk \
	scripts/quickstart \
	share/completions/pmprof.bash \
	share/demo/bank.c \
	share/demo/leaky.cc \
	share/demo/service.c \
	share/deploy \
	share/web/types.d.ts \
	tests/system/.shellcheckrc \
	tsconfig.json

include $(srcdir)/share/integration.am
include $(srcdir)/tests/fuzz/harnesses.am
