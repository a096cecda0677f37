#include "server/base/base64.h"

#include <ctype.h>
#include <openssl/evp.h>

enum { LONGEST = 1 << 30 };

const char *base64_encode(struct arena *arena, const char *text)
{
    size_t length = strnlen(text, LONGEST);
    unsigned char *encoded = NEW_ARRAY(arena, unsigned char, length / 3 * 4 + 5);
    EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)length);
    return (const char *)encoded;
}

const char *base64_decode(struct arena *arena, const char *encoded)
{
    size_t room = strnlen(encoded, LONGEST), length = 0;
    unsigned char *packed = NEW_ARRAY(arena, unsigned char, room + 1);
    unsigned char *text = NEW_ARRAY(arena, unsigned char, room + 1);
    for (size_t i = 0; i < room; i++)
        if (!isspace((unsigned char)encoded[i]))
            packed[length++] = (unsigned char)encoded[i];
    return EVP_DecodeBlock(text, packed, (int)length) < 0 ? NULL : (const char *)text;
}
