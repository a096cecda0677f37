/* A fast 64-bit hash for tables and for comparing objects. It is not for secrets. */
#pragma once

#include "policy/base/basics.h"

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    uint64_t mixed = (hash ^ (hash >> 31) ^ 0x9e3779b97f4a7c15U) * 0xd6e8feb86659fd93U + value;
    mixed = (mixed ^ (mixed >> 32)) * 0xbf58476d1ce4e5b9U;
    return mixed ^ (mixed >> 29);
}

static inline uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t length)
{
    uint64_t word = 0;
    hash ^= length * 0x94d049bb133111ebU;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_mix(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (unsigned char)bytes[length - 1];
    return hash_mix(hash, word);
}

/* NULL hashes like the empty text. */
static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, text ? strlen(text) : 0);
}
