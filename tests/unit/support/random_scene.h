/* Small random clusters, each with one waiting gang, that mix every hard rule. The oracle can decide them. */
#pragma once

#include "support/scene.h"

#define RANDOM_GROUP "gang"

struct scene *random_scene(GRand *random);
void random_scene_disturb(struct scene *scene, GRand *random); /* Changes a node, or a pod that is on one. */
