AC_INIT([pmprof], [0.1.0])
AC_CONFIG_SRCDIR([src/cli/once.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_CANONICAL_HOST

AC_PROG_CC
AC_PROG_AWK
: "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB

AS_CASE([$host_cpu-$host_os],
  [x86_64-linux* | aarch64-linux*], [],
  [AC_MSG_ERROR([pmprof runs on Linux on x86-64 and AArch64, not on $host])])
AM_CONDITIONAL([AARCH64], [test "$host_cpu" = aarch64])

PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.70])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.13])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.35])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([LZMA], [liblzma])
PKG_CHECK_MODULES([DW], [libdw >= 0.186 libelf])
PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5])
PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c >= 1.3])
AC_CHECK_PROGS([PROTOC], [protoc-c protoc])
AS_IF([test -z "$PROTOC"], [AC_MSG_ERROR([protoc-c is missing (protobuf-c-compiler on Debian)])])
PKG_CHECK_MODULES([CURL], [libcurl])
PKG_CHECK_MODULES([MHD], [libmicrohttpd >= 0.9.74])
PKG_CHECK_MODULES([GNUTLS], [gnutls])
AC_CHECK_LIB([iberty], [cplus_demangle], [:],
  [AC_MSG_ERROR([libiberty is missing (libiberty-dev on Debian)])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
  [AC_MSG_WARN([cmocka is missing, so 'make check' will not work])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers], [build with AddressSanitizer and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
  [AC_SUBST([SANITIZE],
    ['-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
