/* Student's t distribution. With infinite degrees of freedom it is the normal one. */
#pragma once

/* The chance of a value further from zero than `t`, on either side. */
double pm_t_distribution_tails(double t, double freedom);

/* Its inverse. */
double pm_t_distribution_limit(double tails, double freedom);
