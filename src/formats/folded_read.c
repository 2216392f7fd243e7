#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/folded.h"
#include "formats/imported_names.h"

#include "formats/sample_size.h"

#include <math.h>
#include <string.h>

typedef struct {
    PmProfile *profile;
    PmPool *pool;
    GHashTable *known; /* frames, by their name in the text */
    GPtrArray *frames;
    guint stacks;     /* lines that were stacks */
    guint two_counts; /* those of them whose last name ends in a number */
} Reader;

/* The last word of a line, if it has another before it. */
static char *last_word(char *line)
{
    char *word = line + strlen(line);
    while (word > line && !g_ascii_isspace(word[-1]))
        word--;
    return word > line && *word ? word : NULL;
}

static gboolean is_count(const char *word)
{
    const char *rest = word ? word + strspn(word, G_CSET_DIGITS) : NULL;
    if (rest == word)
        return FALSE;
    if (*rest == '.' && g_ascii_isdigit(rest[1]))
        rest += 1 + strspn(rest + 1, G_CSET_DIGITS);
    /* As awk and Python write large or small ones. */
    if (g_ascii_tolower(*rest) == 'e' && (rest[1] == '+' || rest[1] == '-') &&
        g_ascii_isdigit(rest[2]))
        rest += 2 + strspn(rest + 2, G_CSET_DIGITS);
    return !*rest;
}

static const PmFrame *frame_named(Reader *reader, char *name)
{
    const PmFrame *frame = g_hash_table_lookup(reader->known, name);
    if (!frame) {
        g_autofree char *function = pm_imported_name(name);
        frame = pm_imported_frame(reader->pool, (PmFrame){function});
        g_hash_table_insert(reader->known, name, (void *)frame);
    }
    return frame;
}

static void read_frames(Reader *reader, char *stack)
{
    g_ptr_array_set_size(reader->frames, 0);
    for (char *end = stack + strlen(stack), *mark = end; mark && reader->frames->len <= PM_MAX_PATH;
         end = mark) {
        *end = '\0';
        mark = memrchr(stack, ';', (gsize)(end - stack));
        char *name = g_strstrip(mark ? mark + 1 : stack);
        if (*name)
            g_ptr_array_add(reader->frames, (void *)frame_named(reader, name));
    }
}

/* Several words with nothing of a function's name about them, such as "Profile of May 2025". */
static gboolean could_be_title(const char *stack)
{
    return strchr(stack, ' ') && !strpbrk(stack, ";(<[_");
}

static gboolean read_stack(Reader *reader, char *line, char *count, GError **error)
{
    const double least = 1e-20, most = 1e18;
    double value = g_ascii_strtod(count, NULL);
    count[-1] = '\0';
    if (reader->stacks++ == 0 && could_be_title(g_strstrip(line)))
        pm_log("warning: '%.60s %.20s' counts as a stack; if it is a title, put # before it", line,
               count);
    reader->two_counts += is_count(last_word(g_strchomp(line)));
    read_frames(reader, line);
    return value < least ||
           pm_imported_add(reader->profile, reader->frames,
                           (PmEntry){.samples = llround(CLAMP(value, 1, most)), .value = value},
                           reader->pool, error);
}

static gboolean refuse_line(guint number, char *line, GError **error)
{
    const char *word = last_word(line);
    return pm_fail(error, PM_ERROR_INVALID,
                   "line %u ends in '%.40s', and a folded stack ends in a space and a count",
                   number, word ? word : line);
}

PmProfile *pm_folded_read(char *text, PmType type, PmPool *pool, GError **error)
{
    g_autoptr(PmProfile) profile = pm_profile_create(type);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    Reader reader = {profile, pool, known, frames};
    guint number = 0;
    for (char *line; (line = pm_text_next_line(&text));) {
        number++;
        if (!*g_strchomp(line) || pm_folded_is_comment(line))
            continue;
        char *count = last_word(line);
        gboolean is_title = reader.stacks == 0 && !strchr(line, ';');
        /* A title may end in a version. */
        gboolean is_stack =
            is_count(count) && !(is_title && strchr(count, '.') && could_be_title(line) &&
                                 strchr(line, ' ') < count - 1);
        if (is_stack ? !read_stack(&reader, line, count, error)
                     : !is_title && !refuse_line(number, line, error))
            return NULL;
    }
    if (reader.stacks == 0) {
        pm_fail(error, PM_ERROR_NOT_FOUND, "no line of it is a stack");
        return NULL;
    }
    if (reader.stacks > 1 && reader.two_counts == reader.stacks)
        pm_log("warning: every line ends in two numbers, and the first is read as part of a name; "
               "to compare two profiles, give pmprof-diff a file for each");
    if (type != PM_TYPE_HEAP)
        pm_samples_check_counts(profile);
    return g_steal_pointer(&profile);
}
