#include "collector/credentials.h"

#include "base/error.h"
#include "base/input.h"
#include "net/secret.h"

#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <string.h>

enum { MAX_PEM_FILE = 1 << 20 };

/* Digests have one length, so comparing them hides a token's length too. */
typedef struct {
    guint8 bytes[32];
} Digest;

static Digest digest_of(const char *token)
{
    Digest digest;
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, token, strlen(token), digest.bytes) < 0)
        g_error("cannot compute SHA-256");
    return digest;
}

static gboolean load_tokens(const char *path, GArray **digests, GError **error)
{
    if (!path)
        return TRUE;
    g_auto(GStrv) tokens = pm_secret_load_list(path, error);
    if (!tokens)
        return FALSE;
    *digests = g_array_new(FALSE, FALSE, sizeof(Digest));
    for (char **token = tokens; *token; token++) {
        Digest digest = digest_of(*token);
        g_array_append_val(*digests, digest);
    }
    return TRUE;
}

static gint64 expiry_of(gnutls_certificate_credentials_t tls)
{
    gnutls_x509_crt_t *chain;
    guint length = 0;
    if (gnutls_certificate_get_x509_crt(tls, 0, &chain, &length) < 0)
        return 0;
    time_t expiry = gnutls_x509_crt_get_expiration_time(chain[0]);
    for (guint i = 0; i < length; i++)
        gnutls_x509_crt_deinit(chain[i]);
    gnutls_free(chain);
    return expiry * G_USEC_PER_SEC;
}

static gboolean load_certificate(const PmCredentialFiles *files, PmCredentials *credentials,
                                 GError **error)
{
    g_autoptr(GString) chain =
        pm_input_read("the certificate", files->certificate, MAX_PEM_FILE, error);
    g_autoptr(GString) key =
        chain ? pm_input_read("the key", files->key, MAX_PEM_FILE, error) : NULL;
    if (!key)
        return FALSE;
    int status = gnutls_certificate_allocate_credentials(&credentials->tls);
    if (status >= 0)
        status = gnutls_certificate_set_x509_key_mem(
            credentials->tls, &(gnutls_datum_t){(guchar *)chain->str, (guint)chain->len},
            &(gnutls_datum_t){(guchar *)key->str, (guint)key->len}, GNUTLS_X509_FMT_PEM);
    if (status < 0)
        return pm_fail(error, PM_ERROR_INVALID,
                       "cannot use the certificate %s with the key %s: %s\n"
                       "Fix: give a certificate and its own key, in PEM and with no passphrase.",
                       files->certificate, files->key, gnutls_strerror(status));
    credentials->expiry_us = expiry_of(credentials->tls);
    return TRUE;
}

PmCredentials *pm_credentials_load(const PmCredentialFiles *files, GError **error)
{
    g_autoptr(PmCredentials) credentials = g_atomic_rc_box_new0(PmCredentials);
    if (!load_tokens(files->upload_tokens, &credentials->digests[PM_RIGHT_UPLOAD], error) ||
        !load_tokens(files->read_tokens, &credentials->digests[PM_RIGHT_READ], error) ||
        (files->certificate && !load_certificate(files, credentials, error)))
        return NULL;
    return g_steal_pointer(&credentials);
}

PmCredentials *pm_credentials_ref(PmCredentials *credentials)
{
    return g_atomic_rc_box_acquire(credentials);
}

static void clear(void *data)
{
    PmCredentials *credentials = data;
    for (int right = 0; right < PM_RIGHT_COUNT; right++)
        g_clear_pointer(&credentials->digests[right], g_array_unref);
    g_clear_pointer(&credentials->tls, gnutls_certificate_free_credentials);
}

void pm_credentials_unref(PmCredentials *credentials)
{
    g_atomic_rc_box_release_full(credentials, clear);
}

gboolean pm_credentials_grant(const PmCredentials *credentials, const char *token, PmRight right)
{
    const GArray *known = credentials->digests[right];
    Digest given = digest_of(token);
    gboolean matches = FALSE;
    for (guint i = 0; known && i < known->len; i++)
        matches |= gnutls_memcmp(&given, &g_array_index(known, Digest, i), sizeof given) == 0;
    return matches;
}
