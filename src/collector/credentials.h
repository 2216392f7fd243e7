/* The collector's tokens and certificate, as its files held them at one moment. */
#pragma once

#include "collector/route.h"

#include <gnutls/gnutls.h>

/* Any may be NULL, but the certificate and its key go together. */
typedef struct {
    char *upload_tokens, *read_tokens, *certificate, *key;
} PmCredentialFiles;

/* They never change, and any thread may hold a reference. */
typedef struct {
    GArray *digests[PM_RIGHT_COUNT];      /* of each right's tokens; NULL if it has no file */
    gnutls_certificate_credentials_t tls; /* or NULL */
    gint64 expiry_us;                     /* of the certificate */
} PmCredentials;

PmCredentials *pm_credentials_load(const PmCredentialFiles *files, GError **error);
PmCredentials *pm_credentials_ref(PmCredentials *credentials);
void pm_credentials_unref(PmCredentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmCredentials, pm_credentials_unref)

/* The time that it takes tells nothing about the tokens. */
gboolean pm_credentials_grant(const PmCredentials *credentials, const char *token, PmRight right);
