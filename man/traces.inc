.Ss Heap traces
A source may be a file that
.Cm pmprof-heap trace
wrote.
The filters apply to stacks and histograms, and not to the totals or the chart.
If culled allocations lie on both sides of a bound, a warning says how many.
.Bl -tag -width Ds
.It Fl -allocations Cm all | leaked | held-to-exit | temporary | peak | growing
Take those that were never freed, freed only at exit, freed before that,
live at the peak, or kept by a stack that grew steadily.
The default is all.
.It Fl -mappings
Take anonymous mappings, in place of malloc's blocks.
.It Fl -min-size Ar size
Take only blocks at least this large.
.It Fl -max-size Ar size
Take only blocks at most this large.
.It Fl -min-lifetime Ar duration
Take only blocks that lived at least this long.
.It Fl -max-lifetime Ar duration
Take only blocks that lived at most this long.
.It Fl -born-after Ar duration
Take only blocks from after this time in the run.
.It Fl -born-before Ar duration
Take only blocks from before this time in the run.
.It Fl -thread Ar name
Take only what the threads with this name or TID allocated.
.It Fl -function Ar function
Take only stacks with a function that has this in its name.
.It Fl -process Ar pid
Take only this process.
.El
