/* spill/net/xml.h - reading the plain XML of S3's answers and of Hadoop's settings. */
#ifndef SPW_SPILL_NET_XML_H
#define SPW_SPILL_NET_XML_H

#include "spill/bytes.h"

/* Hears the end of an element, and may change its text. Returns false to hear no more. */
typedef bool spw_xml_fn(void *argument, const char *name, char *text);

/* False unless the document is well formed. */
bool spw_xml_visit(struct spw_slice document, spw_xml_fn *visit, void *argument);

/* Copies the text of the first element with this name. False if there is none that fits. */
bool spw_xml_find(struct spw_slice document, const char *name, char *text, size_t capacity);

#endif
