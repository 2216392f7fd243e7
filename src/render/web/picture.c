#include "render/web/picture.h"

const char *pm_picture_kind(const PmPicture *picture)
{
    static const char *const kinds[] = {[PM_TYPE_WALL] = "Wall-clock flame graph",
                                        [PM_TYPE_CPU] = "CPU flame graph",
                                        [PM_TYPE_HEAP] = "Heap flame graph",
                                        [PM_TYPE_LOCK] = "Lock holders' flame graph",
                                        [PM_TYPE_WAITERS] = "Lock waiters' flame graph",
                                        [PM_TYPE_UNSTATED] = "Flame graph"};
    if (!picture->diff)
        return kinds[picture->profile->type];
    return pm_diff_is_heap(picture->diff) ? "Differential heap flame graph"
                                          : "Differential flame graph";
}

const PmProfile *pm_picture_side(const PmPicture *picture, int side)
{
    if (picture->diff)
        return picture->diff->profile[side];
    return side == PM_SIDE_A ? picture->profile : NULL;
}

double pm_picture_scale(const PmPicture *picture, int side)
{
    if (picture->diff)
        return picture->diff->scale[side];
    if (pm_picture_values(picture) == PM_VALUES_BYTES)
        return 1;
    return picture->profile->value > 0 ? 1 / picture->profile->value : 0;
}

PmValues pm_picture_values(const PmPicture *picture)
{
    if (picture->diff)
        return pm_diff_values(picture->diff);
    return picture->profile->unit == PM_UNIT_BYTES ? PM_VALUES_BYTES : PM_VALUES_SHARES;
}
