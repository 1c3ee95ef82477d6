/* The nodes and pods of Alibaba's openb trace. */
#pragma once

#include "support/scene.h"

struct openb_row {
    struct size size;
    int64_t thousandths; /* That a pod takes of each of its GPUs. */
};
typedef SLICE(struct openb_row) openb_rows;

/* Reads the two files that the command line names into the arena. If it cannot, it says why. */
bool openb_read(struct arena *arena, int argc, char **argv, openb_rows *nodes, openb_rows *pods);
