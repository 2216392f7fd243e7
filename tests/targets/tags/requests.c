/* Services whose threads change their experiments. */
#include "../target.h"

#include <dlfcn.h>
#include <pmprof.h>

char phase[16] = "first";
__thread const char *wild;
__thread char binary[8];

/* One loop for all, since copies of it would differ in speed by where they lie. */
OWN_FRAME static void work(long rounds)
{
    burn(rounds);
}

OWN_FRAME static void parse(long rounds)
{
    work(rounds);
    KEEP_FRAME();
}

OWN_FRAME static void price(long rounds)
{
    work(rounds);
    KEEP_FRAME();
}

OWN_FRAME static void render(long rounds)
{
    work(rounds);
    KEEP_FRAME();
}

OWN_FRAME static void reply(long rounds)
{
    work(rounds);
    KEEP_FRAME();
}

OWN_FRAME static void serve(int is_b)
{
    enum { ROUNDS = 100000 };
    parse(ROUNDS);
    price(is_b ? 2 * ROUNDS : ROUNDS);
    render(ROUNDS);
    reply(ROUNDS);
    KEEP_FRAME();
}

/* Requests of B do twice the work in price(). */
static void both_sides(void)
{
    announce("ready");
    for (unsigned seed = 1;;) {
        int is_b = rand_r(&seed) & 1;
        pmprof_set_experiment(is_b ? "B,shop" : "A,shop");
        serve(is_b);
        pmprof_clear_experiment();
    }
}

OWN_FRAME static void in_a(void)
{
    burn(20);
}

OWN_FRAME static void in_b(void)
{
    burn(20);
}

/* Spends much of its time in writing tags: 200 times 'a', or 150 times 'b'. */
static void flicker(void)
{
    static char a[201], b[151];
    const char *volatile ids[] = {memset(a, 'a', sizeof a - 1), memset(b, 'b', sizeof b - 1)};
    announce("ready");
    for (;;) {
        pmprof_set_experiment(ids[0]);
        in_a();
        pmprof_set_experiment(ids[1]);
        in_b();
    }
}

static void *rest(void *tag)
{
    pmprof_set_experiment(tag);
    announce("ready");
    for (;;)
        pause();
}

/* On SIGUSR1 it changes a global and its own tag, while another thread sleeps on. */
static void change(void)
{
    sigset_t signals = block_signal(SIGUSR1);
    pmprof_set_experiment("before");
    start_thread(rest, "sleeper");
    sigwaitinfo(&signals, NULL);
    strcpy(phase, "second");
    rest("after");
}

static void (*tag_thread)(int number);

static void *load(void)
{
    void *library = dlopen(getenv("LIBRARY"), RTLD_LAZY);
    must(library != NULL, "dlopen");
    tag_thread = (void (*)(int))dlsym(library, "tag_thread");
    return library;
}

static void *use_and_rest(void *unused)
{
    tag_thread(1);
    return rest(unused);
}

/* Two threads use $LIBRARY. On SIGUSR1 it is loaded anew, while one of them sleeps on. */
static void reload(void)
{
    sigset_t signals = block_signal(SIGUSR1);
    void *library = load();
    tag_thread(0);
    start_thread(use_and_rest, NULL);
    sigwaitinfo(&signals, NULL);
    dlclose(library);
    load();
    tag_thread(2);
    announce("reloaded");
    pause();
}

static void junk(void)
{
    char overlong[300] = {0};
    must(pmprof_set_experiment("stale") == 0, "a tag");
    must(pmprof_set_experiment(memset(overlong, 'x', sizeof overlong - 1)) == -1, "a long tag");
    wild = (const char *)16;
    strcpy(binary, "\033[2J");
    memset(phase, 'x', sizeof phase);
    announce("ready");
    pause();
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"both-sides", both_sides}, {"flicker", flicker}, {"change", change},
        {"reload", reload},         {"junk", junk},       {0}};
    return run_mode(modes, argc, argv);
}
