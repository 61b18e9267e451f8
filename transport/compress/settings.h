/* How a transport compresses. All zero is the default: it chooses everything itself. */
#pragma once

#include "transport/compress/block.h"

typedef enum {
    LB_METHOD_BLOCK,  /* block by block, each in the way that is expected to be fastest */
    LB_METHOD_STREAM, /* one zlib stream a message, sent while it is compressed */
    LB_METHOD_WHOLE,  /* one zlib stream a message: compress all, send all, expand all */
} lb_compression_method;

typedef struct {
    lb_compression_method method;
    /* For LB_METHOD_BLOCK. A fixed codec is used whenever it makes a block smaller. */
    bool codec_fixed, filter_fixed;
    lb_codec_config fixed;
    /* For LB_METHOD_STREAM, from 1 to LB_MAX_BODY: */
    size_t compression_buffer;   /* zlib is asked for this much output at a time */
    size_t communication_buffer; /* which is sent in pieces of this size */
} lb_compression;
