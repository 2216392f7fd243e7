#include "units.h"

#include "container/service_name.h"

TEST(a_service_has_the_name_that_people_call_it)
{
    static const char *const cases[][3] = {
        {"redis-server", "/usr/bin/redis-check-rdb", "/usr/bin/redis-server 127.0.0.1:6379"},
        {"nginx", "/usr/sbin/nginx", "nginx: worker process"},
        {"postgres", "/usr/lib/postgresql/15/bin/postgres", "postgres: shop cart [local] idle"},
        {"gunicorn", "/usr/bin/python3.11", "gunicorn: worker [shop]"},
        {"my app", "/opt/my app", "/opt/my app|--fast"},
        {"agent", "/usr/bin/agent", "/proc/self/exe|init"},
        {"agent", "/usr/bin/agent", ""},
        {"bash", "/usr/bin/bash", "-bash"},
        {"cart.py", "/usr/bin/python3.11", "python3|-u|-X|dev|-Wignore|/srv/cart.py|-m|x"},
        {"http.server", "/usr/bin/python3.11", "/venv/bin/python|-m|http.server|8000"},
        {"shop.main", "/usr/bin/python3.11", "python3.11|-um|shop.main"},
        {"shop", "/usr/bin/python3.11", "python3|-mshop"},
        {"python3", "/usr/bin/python3.11", "python3|-uc|import time"},
        {"python3", "/usr/bin/python3.11", "python3|-|argument"},
        {"shop.jar", "/jdk/bin/java", "java|-Xmx1g|-jar|-Dx=y|/srv/shop.jar|serve"},
        {"shop.Main", "/jdk/bin/java", "java|@options|-cp|a.jar:b.jar|-ea|shop.Main|serve"},
        {"api.js", "/usr/bin/node", "node|--require|./trace.js|--max-old-space-size=99|api.js"},
        {"node", "/usr/bin/node", "node|-e|setInterval(f)"},
        {"Cart.dll", "/usr/lib/dotnet/dotnet", "dotnet|exec|--depsfile|x.json|/app/Cart.dll"},
        {"mail.pl", "/usr/bin/perl", "perl|-MData::Dumper|-w|mail.pl"},
        {"run.sh", "/usr/bin/dash", "/bin/sh|-eu|/run.sh"},
        {"sh", "/usr/bin/dash", "sh|-ec|sleep 1"},
        {"shred", "/usr/bin/shred", "shred|file"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) words = g_strsplit(cases[i][2], "|", -1);
        g_autofree char *name = pm_service_name((const char *const *)words, cases[i][1]);
        assert_string_equal(name, cases[i][0]);
    }
}
