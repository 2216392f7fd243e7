/*
 * The library's own copies, which no other object sees. A sanitizer replaces the C library's, and
 * is not yet ready when this library begins.
 */
#include <stddef.h>

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int value, size_t size);
int memcmp(const void *left, const void *right, size_t size);
size_t strnlen(const char *text, size_t most);
size_t strlen(const char *text);
int strncmp(const char *left, const char *right, size_t most);
int strcmp(const char *left, const char *right);

void *memcpy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ((const char *)from)[i];
    return to;
}

void *memset(void *to, int value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = (char)value;
    return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
    const unsigned char *a = left, *b = right;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

size_t strnlen(const char *text, size_t most)
{
    size_t length = 0;
    while (length < most && text[length])
        length++;
    return length;
}

size_t strlen(const char *text)
{
    return strnlen(text, ~(size_t)0);
}

int strncmp(const char *left, const char *right, size_t most)
{
    size_t length = strnlen(left, most);
    return memcmp(left, right, length + (length < most));
}

int strcmp(const char *left, const char *right)
{
    size_t same = 0;
    while (left[same] && left[same] == right[same])
        same++;
    return (unsigned char)left[same] - (unsigned char)right[same];
}
