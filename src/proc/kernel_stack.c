#include "proc/kernel_stack.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum { FILE_LIMIT = 1 << 16 };

static const struct {
    long number;
    const char *name;
} syscalls[] = {
#include "syscalls.inc"
};

static GString *read_file(int task_dir, int tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("%d/%s", tid, name);
    return pm_read_file_at(task_dir, path, FILE_LIMIT);
}

/* "[<0>] ep_poll+0x2f4/0x330" */
static void add_stack(GPtrArray *names, char *text)
{
    for (char *line; (line = pm_text_next_line(&text));) {
        const char *name = strstr(line, "] ");
        if (name)
            g_ptr_array_add(names, g_strndup(name + 2, strcspn(name + 2, "+ ")));
    }
}

static void add_syscall(GPtrArray *names, const GString *text)
{
    if (!text || !g_ascii_isdigit(text->str[0]))
        return;
    long number = strtol(text->str, NULL, 10);
    for (gsize i = 0; i < G_N_ELEMENTS(syscalls); i++) {
        if (syscalls[i].number == number) {
            g_ptr_array_add(names, g_strconcat("sys_", syscalls[i].name, NULL));
            return;
        }
    }
    g_ptr_array_add(names, g_strdup_printf("sys_%ld", number));
}

char **pm_kernel_stack_read(int task_dir, int tid)
{
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GString) stack = read_file(task_dir, tid, "stack");
    if (stack)
        add_stack(names, stack->str);
    if (names->len == 0) {
        g_autoptr(GString) channel = read_file(task_dir, tid, "wchan");
        g_autoptr(GString) call = read_file(task_dir, tid, "syscall");
        if (channel && channel->len > 0 && !g_str_equal(channel->str, "0"))
            g_ptr_array_add(names, g_strdup(g_strchomp(channel->str)));
        add_syscall(names, call);
    }
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}
