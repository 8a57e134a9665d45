AC_PREREQ([2.70])
AC_INIT([spillway], [0.1.0])
AC_CONFIG_SRCDIR([include/spillway.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
dnl Before the libraries, whose absence is only a symptom where the C library is another one.
AC_MSG_CHECKING([for the GNU C library's extensions])
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#define _GNU_SOURCE
#include <fcntl.h>
#include <glob.h>
#include <malloc.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>]], [[struct statx status;
	posix_spawn_file_actions_t actions;
	glob_t found;

	return glob("", GLOB_BRACE, 0, &found) + malloc_trim(0) +
	       statx(AT_FDCWD, "", 0, 0, &status) +
	       renameat2(AT_FDCWD, "", AT_FDCWD, "", RENAME_EXCHANGE) +
	       posix_spawn_file_actions_addchdir_np(&actions, "");]])],
	[AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no])
	 AC_MSG_ERROR([spillway needs Linux with glibc 2.29 or later, for braces in glob(), statx(),
renameat2(), malloc_trim() and posix_spawn_file_actions_addchdir_np(). musl lacks some of these:
on Alpine, build and run it in a container that has glibc.])])
AM_PROG_AR
dnl The default flags make ar warn.
AC_SUBST([ARFLAGS], [cr])
AR_FLAGS=cr
dnl Makefile.am builds the static library itself, from the shared library's objects.
LT_INIT([disable-static])
AS_IF([test "$enable_shared" = no],
	[AC_MSG_ERROR([--disable-shared is not supported: both libraries are always built])])
AC_CHECK_TOOL([OBJCOPY], [objcopy], [missing])
AS_IF([test "$OBJCOPY" = missing],
	[AC_MSG_ERROR([objcopy is missing: install the package binutils])])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_DEFUN([SPW_MISSING], [AC_MSG_ERROR([$1 is missing: install the package $2])])

PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.4.0], [], [SPW_MISSING([zstd 1.4], [libzstd-dev])])
PKG_CHECK_MODULES([LMDB], [lmdb], [], [SPW_MISSING([LMDB], [liblmdb-dev])])
PKG_CHECK_MODULES([JANSSON], [jansson], [], [SPW_MISSING([jansson], [libjansson-dev])])
PKG_CHECK_MODULES([UTF8PROC], [libutf8proc], [], [SPW_MISSING([utf8proc], [libutf8proc-dev])])
PKG_CHECK_MODULES([ZLIB], [zlib], [], [SPW_MISSING([zlib], [zlib1g-dev])])
PKG_CHECK_MODULES([ISAL], [libisal >= 2.30], [], [SPW_MISSING([ISA-L 2.30], [libisal-dev])])
PKG_CHECK_MODULES([LZMA], [liblzma], [], [SPW_MISSING([liblzma], [liblzma-dev])])
PKG_CHECK_MODULES([LZ4], [liblz4 >= 1.9.4], [], [SPW_MISSING([LZ4 1.9.4], [liblz4-dev])])
PKG_CHECK_MODULES([BROTLI], [libbrotlidec], [], [SPW_MISSING([Brotli], [libbrotli-dev])])
PKG_CHECK_MODULES([PCRE2], [libpcre2-8], [], [SPW_MISSING([PCRE2], [libpcre2-dev])])
PKG_CHECK_MODULES([MD], [libmd], [], [SPW_MISSING([libmd], [libmd-dev])])
PKG_CHECK_MODULES([EDIT], [libedit], [], [SPW_MISSING([libedit], [libedit-dev])])
dnl Only their headers are used here. The libraries are loaded when a job meets a URL.
PKG_CHECK_MODULES([CURL], [libcurl >= 7.85.0], [], [SPW_MISSING([libcurl 7.85], [libcurl4-openssl-dev])])
PKG_CHECK_MODULES([EXPAT], [expat], [], [SPW_MISSING([expat], [libexpat1-dev])])
dnl Only its header is used.
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8.0], [], [SPW_MISSING([xxHash 0.8], [libxxhash-dev])])
dnl These may have no pkg-config file.
AC_CHECK_HEADER([bzlib.h], [], [SPW_MISSING([libbz2], [libbz2-dev])])
AC_CHECK_HEADER([snappy-c.h], [], [SPW_MISSING([Snappy], [libsnappy-dev])])
AC_CHECK_HEADER([libaio.h], [], [SPW_MISSING([libaio], [libaio-dev])])
AC_CHECK_LIB([aio], [io_setup], [:], [SPW_MISSING([libaio], [libaio-dev])])
AC_SUBST([SYSTEM_LIBS], ["-laio -lbz2 -lsnappy -ldl -lm -pthread"])
dnl Snappy 1.1.9 as a shared library makes two calls for each copy, which its archive has inline.
AC_CHECK_LIB([:libsnappy.a], [snappy_uncompress],
	[AC_SUBST([SNAPPY_ARCHIVE], ["-l:libsnappy.a -lstdc++"])], [], [-lstdc++])

dnl Only the tests need these.
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

dnl The Python package is left out if no interpreter can build and run it.
AC_ARG_VAR([PYTHON], [the Python interpreter for the package, the tests and the benchmarks])
AC_MSG_CHECKING([for Python 3.10 with its headers and cloudpickle])
python_headers=
for candidate in ${PYTHON:-python3 /usr/bin/python3}; do
	python_headers=`$candidate -c 'import cloudpickle, sys, sysconfig
assert sys.version_info >= (3, 10)
print(sysconfig.get_path("include"))' 2>/dev/null`
	AS_IF([test -f "$python_headers/Python.h"],
		[PYTHON=`$candidate -c 'import sys; print(sys.executable)'`; break],
		[python_headers=])
done
AS_IF([test -n "$python_headers"],
	[AC_MSG_RESULT([$PYTHON])],
	[AC_MSG_RESULT([no])
	 AC_MSG_WARN([leaving out the Python package: install python3-dev and python3-cloudpickle])])
: "${PYTHON:=python3}"
# Automake installs in site-packages, which Debian's Python does not search. So prefer a
# folder under the prefix that this Python does.
AS_IF([test -n "$python_headers"], [
	AM_PATH_PYTHON
	python_root=$exec_prefix
	test "$python_root" != NONE || python_root=$prefix
	test "$python_root" != NONE || python_root=$ac_default_prefix
	python_site=$("$PYTHON" -c 'import site; print(*site.getsitepackages(), sep="\n")' |
		sed -n "s|^$python_root/lib|lib|p" | sed 1q)
	test -z "$python_site" || pyexecdir="\${exec_prefix}/$python_site"])
AC_SUBST([PYTHON_CPPFLAGS], ["-isystem $python_headers"])
AM_CONDITIONAL([HAVE_PYTHON], [test -n "$python_headers"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AM_CONDITIONAL([SANITIZERS], [test "$enable_sanitizers" = yes])

AC_CONFIG_FILES([Makefile spillway.pc])
AC_OUTPUT
