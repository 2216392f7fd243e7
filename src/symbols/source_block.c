/* A block is its size, and a zlib stream of a Header, the rows, the frames and the text. */
#include "symbols/source_block.h"

#include <string.h>
#include <zlib.h>

enum { MAX_UNPACKED = 4 << 20, MAX_DEPTH = 512 };

typedef struct {
    PmRange range;
    guint32 rows, frames;
} Header;

/* Frames count from 1, and text is an offset. In both, 0 is none. */
typedef struct {
    guint32 length, frame, file;
    gint32 line;
} Row;

typedef struct {
    guint32 caller, function, call_file;
    gint32 call_line;
    guint32 is_outermost;
} Frame;

typedef struct {
    GArray *rows, *frames;
    GString *text;
    GHashTable *numbers; /* of frames and text, by their addresses */
} Packer;

static void packer_deinit(Packer *packer)
{
    g_array_unref(packer->rows);
    g_array_unref(packer->frames);
    g_string_free(packer->text, TRUE);
    g_hash_table_unref(packer->numbers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Packer, packer_deinit)

static gsize unpacked_size(const Packer *packer)
{
    return sizeof(Header) + packer->rows->len * sizeof(Row) + packer->frames->len * sizeof(Frame) +
           packer->text->len;
}

static guint32 add_text(Packer *packer, const char *text)
{
    guint32 offset = GPOINTER_TO_UINT(g_hash_table_lookup(packer->numbers, text));
    if (offset != 0 || !text || packer->text->len > MAX_UNPACKED)
        return offset;
    offset = (guint32)packer->text->len;
    g_string_append_len(packer->text, text, (gssize)strnlen(text, MAX_UNPACKED) + 1);
    g_hash_table_insert(packer->numbers, (void *)text, GUINT_TO_POINTER(offset));
    return offset;
}

static guint32 add_frame(Packer *packer, const PmInlineFrame *frame)
{
    guint32 number = GPOINTER_TO_UINT(g_hash_table_lookup(packer->numbers, frame));
    if (number != 0 || !frame)
        return number;
    Frame packed = {add_frame(packer, frame->caller), add_text(packer, frame->function),
                    add_text(packer, frame->call_file), frame->call_line,
                    (guint32)frame->is_outermost};
    g_array_append_val(packer->frames, packed);
    g_hash_table_insert(packer->numbers, (void *)frame, GUINT_TO_POINTER(packer->frames->len));
    return packer->frames->len;
}

static void add_row(Packer *packer, const PmSourceRow *source, guint64 length)
{
    Row row = {(guint32)length, add_frame(packer, source->frame), add_text(packer, source->file),
               source->line};
    GArray *rows = packer->rows;
    Row *last = rows->len > 0 ? &g_array_index(rows, Row, rows->len - 1) : NULL;
    if (last && last->frame == row.frame && last->file == row.file && last->line == row.line)
        last->length += row.length;
    else
        g_array_append_val(rows, row);
}

static GBytes *deflate_block(const Packer *packer, PmRange range)
{
    Header header = {range, packer->rows->len, packer->frames->len};
    g_autoptr(GByteArray) plain = g_byte_array_sized_new((guint)unpacked_size(packer));
    g_byte_array_append(plain, (guint8 *)&header, sizeof header);
    g_byte_array_append(plain, (guint8 *)packer->rows->data, header.rows * sizeof(Row));
    g_byte_array_append(plain, (guint8 *)packer->frames->data, header.frames * sizeof(Frame));
    g_byte_array_append(plain, (guint8 *)packer->text->str, (guint)packer->text->len);
    uLongf size = compressBound(plain->len);
    g_autofree guint32 *block = g_malloc(sizeof *block + size);
    *block = plain->len;
    return compress2((Bytef *)(block + 1), &size, plain->data, plain->len, Z_BEST_SPEED) == Z_OK
               ? g_bytes_new(block, sizeof *block + size)
               : NULL;
}

GBytes *pm_source_block_pack(PmSource *source, const GArray *symbols, PmRange range)
{
    g_auto(Packer) packer = {g_array_new(FALSE, FALSE, sizeof(Row)),
                             g_array_new(FALSE, FALSE, sizeof(Frame)), g_string_new_len("", 1),
                             g_hash_table_new(NULL, NULL)};
    for (guint64 address = range.start; address < range.end;) {
        PmSourceRow row = pm_source_lookup(source, NULL, symbols, address);
        add_row(&packer, &row, MIN(row.end, range.end) - address);
        if (row.is_provisional || unpacked_size(&packer) > MAX_UNPACKED)
            return NULL;
        address = row.end;
    }
    return deflate_block(&packer, range);
}

typedef struct {
    const Header *header;
    const Row *rows;
    const Frame *frames;
    const char *text;
    gsize text_size;
} Block;

static gboolean parse(const char *bytes, gsize size, Block *block)
{
    const Header *header = (const Header *)bytes;
    if (size <= sizeof *header || header->rows == 0 || bytes[size - 1] != '\0')
        return FALSE;
    gsize frames = sizeof *header + header->rows * sizeof(Row);
    gsize text = frames + header->frames * sizeof(Frame);
    if (text >= size)
        return FALSE;
    *block = (Block){header, (const Row *)(header + 1), (const Frame *)(bytes + frames),
                     bytes + text, size - text};
    return TRUE;
}

static const char *text_at(const Block *block, guint32 offset)
{
    return offset > 0 && offset < block->text_size ? block->text + offset : NULL;
}

static GArray *positions_of(const Block *block, const Row *row)
{
    PmInlineFrame chain[MAX_DEPTH];
    guint depth = 0;
    for (guint32 number = row->frame; number != 0; depth++) {
        if (number > block->header->frames || depth == MAX_DEPTH)
            return NULL;
        const Frame *frame = &block->frames[number - 1];
        number = frame->caller;
        chain[depth] = (PmInlineFrame){
            number != 0 ? &chain[depth + 1] : NULL, text_at(block, frame->function),
            text_at(block, frame->call_file), frame->call_line, frame->is_outermost != 0};
    }
    return pm_position_list_of(depth > 0 ? chain : NULL, text_at(block, row->file), row->line);
}

/* The last row has the rest of the range, which can be longer than a length can say. */
static const Row *find_row(const Block *block, guint64 address)
{
    const Row *row = block->rows, *last = row + block->header->rows - 1;
    for (guint64 into = address - block->header->range.start; row < last && into >= row->length;
         row++)
        into -= row->length;
    return row;
}

GArray *pm_source_block_lookup(GBytes *packed, guint64 address)
{
    gsize packed_size;
    const guint32 *start = g_bytes_get_data(packed, &packed_size);
    if (packed_size <= sizeof *start || *start > MAX_UNPACKED)
        return NULL;
    uLongf size = *start;
    g_autofree char *bytes = g_malloc(size + 1);
    Block block;
    if (uncompress((Bytef *)bytes, &size, (const Bytef *)(start + 1),
                   packed_size - sizeof *start) != Z_OK ||
        !parse(bytes, size, &block) || address < block.header->range.start ||
        address >= block.header->range.end)
        return NULL;
    return positions_of(&block, find_row(&block, address));
}
