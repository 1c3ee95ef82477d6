/* Gangs that are known to fit, and only just. */
#pragma once

#include "support/scene.h"

#define PLANTED_GROUP "planted"

/* Draws 2 to 4 roles, deals each node from one of their pods up to 4, 8 or 16, and sizes each node's cpu, memory and
 * GPUs at what it was dealt plus a slack of 0 to 10%. The gang needs all those pods, which arrive shuffled. */
struct scene *planted_scene(uint32_t seed, int least_nodes, int most_nodes);
