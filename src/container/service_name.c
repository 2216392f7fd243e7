#include "container/service_name.h"

#include <string.h>

/* The lists have a space on both sides of each option. */
typedef struct {
    const char *name;        /* without a version */
    const char *with_value;  /* options whose value is the next word */
    const char *naming;      /* options whose value is what runs */
    const char *inline_code; /* options after which there is no script */
    gboolean joins_letters;  /* as in -um */
} Interpreter;

#define PYTHON " -W -X -Q --check-hash-based-pycs ", " -m ", " -c ", TRUE
#define NODE                                                                                       \
    " -r --require --import --loader --experimental-loader -C --conditions --env-file --title ",   \
        "", " -e --eval -p --print "
#define SHELL " -o -O +o +O --rcfile --init-file ", "", " -c -s ", TRUE

static const Interpreter interpreters[] = {
    {"python", PYTHON},
    {"pypy", PYTHON},
    {"node", NODE},
    {"nodejs", NODE},
    {"sh", SHELL},
    {"bash", SHELL},
    {"dash", SHELL},
    {"java",
     " -cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules "
     "--limit-modules --add-opens"
     " --add-exports --add-reads --patch-module --enable-native-access --source ",
     " -jar -m --module ", ""},
    {"dotnet",
     " --depsfile --runtimeconfig --additionalprobingpath --additional-deps --fx-version "
     "--roll-forward ",
     " exec ", ""},
    {"ruby", " -I -r -C -E ", " -S ", " -e "},
    {"perl", " -I ", " -S ", " -e -E ", TRUE},
    {"php", " -c -d -S -t -z ", " -f ", " -r "},
};

static gboolean is_among(const char *list, const char *word)
{
    g_autofree char *padded = g_strdup_printf(" %s ", word);
    return strstr(list, padded) != NULL;
}

static const Interpreter *interpreter_named(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(interpreters); i++) {
        const char *version = g_str_has_prefix(name, interpreters[i].name)
                                  ? name + strlen(interpreters[i].name)
                                  : "?";
        if (!*version || g_ascii_isdigit(*version))
            return &interpreters[i];
    }
    return NULL;
}

/* Of joined letters, the first that takes a value or ends the options. `*value` is what follows. */
static char *option_in(const Interpreter *interpreter, const char *word, const char **value)
{
    *value = "";
    for (const char *at = word + 1;
         interpreter->joins_letters && *word == '-' && g_ascii_isalpha(*at); at++) {
        const char letter[] = {'-', *at, '\0'};
        *value = at + 1;
        if (is_among(interpreter->with_value, letter) || is_among(interpreter->naming, letter) ||
            is_among(interpreter->inline_code, letter))
            return g_strdup(letter);
        /* Perl's -MModule. */
        if (*at == 'M')
            break;
    }
    return g_strdup(word);
}

/* NULL if it runs none. */
static const char *find_script(const Interpreter *interpreter, const char *const *words)
{
    for (gboolean is_value = FALSE; *words; words++) {
        const char *value;
        g_autofree char *option = option_in(interpreter, *words, &value);
        if (is_value)
            is_value = FALSE;
        else if (is_among(interpreter->inline_code, option) || g_str_equal(option, "-"))
            return NULL;
        else if (is_among(interpreter->naming, option) &&
                 (*value || (words[1] && *words[1] != '-')))
            return *value ? value : words[1];
        else if (is_among(interpreter->with_value, option))
            is_value = !*value;
        else if (!strchr("-+@", **words) && !is_among(interpreter->naming, option))
            return *words;
    }
    return NULL;
}

/* A rewritten title, such as "nginx: worker process", opens with the name. */
static char *name_started_by(const char *first, const char *program)
{
    g_autofree char *own = g_path_get_basename(program), *whole = g_path_get_basename(first);
    if (g_str_equal(whole, own))
        return g_steal_pointer(&own);
    first += *first == '-'; /* a login shell */
    g_autofree char *word = g_strndup(first, strcspn(first, " :"));
    gboolean says_nothing = !*word || g_str_has_prefix(word, "/proc/") ||
                            g_str_has_prefix(word, "/dev/fd/") || g_str_has_suffix(word, "/");
    return says_nothing ? g_steal_pointer(&own) : g_path_get_basename(word);
}

char *pm_service_name(const char *const *words, const char *program)
{
    g_autofree char *name = name_started_by(*words ?: "", program);
    const Interpreter *interpreter = *words ? interpreter_named(name) : NULL;
    const char *script = interpreter ? find_script(interpreter, words + 1) : NULL;
    return script ? g_path_get_basename(script) : g_steal_pointer(&name);
}

char *pm_service_of(const PmProcess *process)
{
    g_autoptr(GString) cmdline = pm_process_read_file(process, "cmdline");
    g_autofree const char **words = pm_cmdline_words(cmdline);
    return pm_service_name(words, process->program);
}
