#include "units.h"

#include "container/cgroup.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "1a2b3c4d-0000-1111-2222-333344445555"
#define SLICE "kubepods-burstable-pod1a2b3c4d_0000_1111_2222_333344445555.slice"

TEST(each_runtime_is_known_by_its_cgroups)
{
    static const struct {
        const char *text, *id, *pod;
    } cases[] = {
        {"5:memory:/docker/" ID "\n", ID},
        {"3:cpu:/\n0::/system.slice/docker-" ID ".scope\n", ID},
        {"0::/../docker-" ID ".scope/init.scope\n", ID},
        {"0::/default/" ID "\n", ID},
        {"4:cpu,cpuacct:/kubepods/besteffort/pod" UID "/" ID "\n", ID, UID},
        {"0::/kubepods.slice/kubepods-burstable.slice/" SLICE "/cri-containerd-" ID ".scope\n", ID,
         UID},
        {"1:name=systemd:/system.slice/containerd.service/" SLICE ":cri-containerd:" ID "\n", ID,
         UID},
        {"0::/kubepods.slice/" SLICE "/crio-" ID ".scope/container\n", ID, UID},
        {"0::/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" ID ".scope\n", ID},
        {"2:pids:/libpod_parent/libpod-" ID "\n", ID},
        {"0::/lxc.payload.web-1/system.slice/cron.service\n", "web-1"},
        {"7:freezer:/lxc/web\n", "web"},
        {"0::/system.slice/runc-db.scope\n", "db"},
        {"0::/machine.slice/libpod-conmon-" ID ".scope\n", NULL},
        {"0::/lxc.monitor.web\n", NULL},
        {"0::/system.slice/docker.service\n", NULL},
        {"", NULL},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(PmCgroupName) name = {0};
        pm_cgroup_parse(cases[i].text, &name);
        assert_string_equal(name.id ? name.id : "", cases[i].id ? cases[i].id : "");
        assert_string_equal(name.pod_uid ? name.pod_uid : "", cases[i].pod ? cases[i].pod : "");
    }
}

TEST(plain_runc_is_known_by_the_cgroup_that_its_launcher_lacks)
{
    g_autofree char *leaf =
        pm_cgroup_own_leaf("2:cpu:/jobs\n0::/jobs/db\n", "2:cpu:/jobs\n0::/jobs\n");
    assert_string_equal(leaf, "db");
    assert_null(pm_cgroup_own_leaf("0::/user.slice/session-3.scope\n", "0::/init.scope\n"));
}
