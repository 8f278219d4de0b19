/* layout.h: the names and places that a program finds inside. rootfs/skeleton and the policies
 * spell some of them out too. */
#pragma once

enum { LAYOUT_NOBODY = 65534 };
enum { LAYOUT_ID = 1000 }; /* its user and its group */

#define LAYOUT_HOSTNAME "sandbox"
#define LAYOUT_WORKDIR "/sandbox"
#define LAYOUT_HOME "/home/sandbox"
/* Outside the working directory, so not in `files`. */
#define LAYOUT_COMPILED_PROGRAM "/run/main"
#define LAYOUT_CODE "/run/code" /* where code goes when there is a workspace */
/* The folders of the scratch space that a session keeps on disk. */
#define LAYOUT_STORED "sandbox", "git", "home", "tmp", "vartmp"
#define LAYOUT_PYTHON_MODULES "/etc/agentrun/python"
#define LAYOUT_PRELOADER "/etc/agentrun/warm"
#define LAYOUT_REPL "/etc/agentrun/repl"
#define LAYOUT_ALL_ROOTS "/etc/agentrun/roots.pem"
#define LAYOUT_ADDED_ROOTS "/etc/agentrun/added-roots.pem"
#define LAYOUT_JAVA_ROOTS "/etc/agentrun/roots.jks"
/* Where systems keep their TLS roots: Debian, Fedora, RHEL (two), SUSE and Alpine. */
#define LAYOUT_SYSTEM_ROOTS \
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", \
		"/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/tls/cert.pem", "/etc/ssl/ca-bundle.pem", \
		"/etc/ssl/cert.pem"
#define LAYOUT_CPUS "/sys/devices/system/cpu"
#define LAYOUT_CPU_MASK "online_mask"               /* in there */
#define LAYOUT_CPU_FACTS "/sys/devices/virtual/cpu" /* where each cpuN in there leads */
#define LAYOUT_KVM "/dev/kvm"                       /* only in a monitor's root */
#define LAYOUT_TUN "/dev/net/tun"
#define LAYOUT_DEVICES \
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"
#define LAYOUT_PTYS "newinstance,ptmxmode=666,mode=620,max=64" /* the options of /dev/pts */
#define LAYOUT_SYSTEM_TREES "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"
#define LAYOUT_SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* From a block that is set aside for benchmarks, so no real host has them. */
#define LAYOUT_NAMESERVER "198.18.0.1"
#define LAYOUT_ADDRESS "198.18.0.2"
#define LAYOUT_STAND_INS "198.19.0.0" /* Granted names count up from here. */
#define LAYOUT_ADDRESS6 "2001:2::2"
#define LAYOUT_MAC "02:00:00:00:00:02" /* of both ends of the link to the gateway */
