/*
 * A program that this library does not get into sends nothing. So each start of one is noted
 * beforehand, and the library takes the note back if it does get in. The environment is passed on
 * as it is: a program that clears it may not trust its child with the ring.
 *
 * These run after vfork too, so they change nothing of the process.
 */
#include "preload/wrapper.h"

#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

typedef int Exec(const char *path, char *const *arguments, char *const *environment);
typedef int Spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                  const posix_spawnattr_t *attributes, char *const *arguments,
                  char *const *environment);

static Exec *next_execve, *next_execvpe;
static Spawn *next_spawn, *next_spawnp;
static int (*next_fexecve)(int fd, char *const *arguments, char *const *environment);

void pm_exec_bind(void)
{
    next_execve = pm_objects_lookup_next("execve", NULL);
    next_execvpe = pm_objects_lookup_next("execvpe", NULL);
    next_fexecve = pm_objects_lookup_next("fexecve", NULL);
    next_spawn = pm_objects_lookup_next("posix_spawn", NULL);
    next_spawnp = pm_objects_lookup_next("posix_spawnp", NULL);
}

/* Another library's constructor can come first. */
static void prepare(void)
{
    if (!next_execve) {
        pm_objects_init();
        pm_exec_bind();
    }
}

static int execute(Exec *const *next, const char *path, char *const *arguments,
                   char *const *environment)
{
    prepare();
    pm_session_note_exec(true);
    int result = (*next)(path, arguments, environment);
    pm_session_note_exec(false);
    return result;
}

static int execute_list(Exec *const *next, const char *path, const char *first, va_list rest,
                        bool has_environment)
{
    size_t count = 0;
    va_list again;
    va_copy(again, rest);
    for (const char *argument = first; argument; argument = va_arg(again, const char *))
        count++;
    va_end(again);
    char **arguments = __builtin_alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return execute(next, path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

PM_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return execute(&next_execve, path, argv, envp);
}

PM_EXPORT int execv(const char *path, char *const argv[])
{
    return execute(&next_execve, path, argv, environ);
}

PM_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return execute(&next_execvpe, file, argv, envp);
}

PM_EXPORT int execvp(const char *file, char *const argv[])
{
    return execute(&next_execvpe, file, argv, environ);
}

#define LIST_FORM(name, path, next, has_environment)                                               \
    PM_EXPORT int name(const char *path, const char *arg, ...)                                     \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, arg);                                                                       \
        int result = execute_list(next, path, arg, rest, has_environment);                         \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LIST_FORM(execl, path, &next_execve, false)
LIST_FORM(execle, path, &next_execve, true)
LIST_FORM(execlp, file, &next_execvpe, false)

PM_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    prepare();
    pm_session_note_exec(true);
    int result = next_fexecve(fd, argv, envp);
    pm_session_note_exec(false);
    return result;
}

static int spawn(Spawn *const *next, pid_t *pid, const char *path,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const *arguments, char *const *environment)
{
    pid_t own;
    pid = pid ?: &own;
    prepare();
    int failure = (*next)(pid, path, actions, attributes, arguments, environment);
    if (failure == 0)
        pm_session_note_spawn(*pid);
    return failure;
}

PM_EXPORT int posix_spawn(pid_t *pid, const char *path,
                          const posix_spawn_file_actions_t *file_actions,
                          const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return spawn(&next_spawn, pid, path, file_actions, attrp, argv, envp);
}

PM_EXPORT int posix_spawnp(pid_t *pid, const char *file,
                           const posix_spawn_file_actions_t *file_actions,
                           const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return spawn(&next_spawnp, pid, file, file_actions, attrp, argv, envp);
}
