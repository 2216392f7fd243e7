/* Where in the kernel a thread waits. */
#pragma once

#include <glib.h>

/*
 * Returns function names, leaf first. Without CAP_SYS_ADMIN, the kernel gives only the wait channel
 * and the system call. The list is empty for a thread that is running.
 */
char **pm_kernel_stack_read(int task_dir, int tid);
