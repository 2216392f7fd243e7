/* The native methods of Scenes.java. It declares the little of JNI that it uses, to need no JDK. */
#include <unistd.h>

enum { GET_STATIC_METHOD_ID = 113, CALL_STATIC_VOID_METHOD = 141 };

typedef void *const *const *Env;
typedef void *(*GetMethod)(Env env, void *type, const char *name, const char *signature);
typedef void (*CallMethod)(Env env, void *type, void *method, ...);

static volatile int calls;

__attribute__((noinline)) static void call_back(Env env, void *type)
{
    void *up = ((GetMethod)(*env)[GET_STATIC_METHOD_ID])(env, type, "up", "()V");
    ((CallMethod)(*env)[CALL_STATIC_VOID_METHOD])(env, type, up);
    calls++;
}

void Java_shop_Scenes_down(Env env, void *type)
{
    call_back(env, type);
    calls++;
}

/* Nothing here saves the frame pointer. */
void Java_shop_Scenes_block(void)
{
    for (;;)
        pause();
}
