/*
 * Each node's free cpu and memory in one packed array, so that a search passes over thousands of full
 * nodes in microseconds.
 */
#pragma once

#include "policy/cluster/cluster.h"

struct capacity_index;

struct capacity_index *capacity_index_new(const struct cluster *cluster, struct arena *arena);

/*
 * The first index from `from` up to `end` whose node may have room for `need`, which is by core resource, or
 * has pods that leave or are below that priority. Else `end`.
 */
size_t capacity_index_skip(const struct capacity_index *capacity_index, const int64_t *need,
                           int64_t preempts_below, size_t from, size_t end);
