/* machine.h: what the back ends that boot a virtual machine have in common.
 * Runs in: the supervisor. */
#pragma once

#include "backend/backend.h"

/* Describes a machine, and refuses what none can do. */
backend_need machine_check_request;
/* Returns 0 if a monitor can use KVM. With `insists`, even on a CPU that seems unfit. */
int machine_check_kvm(bool insists, struct error *err);
/* Sets runtime->kernel to one that has `drivers`, a list of modules as for kernel.h. */
int machine_find_kernel(const struct backend_options *options, struct runtime *runtime,
                        const char *drivers, struct error *err);

uint64_t machine_memory_mib(const struct limits *limits);
uint64_t machine_cpus(const struct limits *limits, uint64_t most);
void machine_add_overhead(const struct runtime *runtime, struct limits *limits);

/* The kernel's command line, for a guest of that `kind`. The caller frees it. */
char *machine_command_line(const char *kind, const char *options);
/* Writes the files kernel and initrd into `folder`. With `needs_elf`, the monitor cannot boot a
 * compressed kernel. */
int machine_write_boot_files(const struct runtime *runtime, const char *drivers, bool needs_elf,
                             int folder, struct error *err);
