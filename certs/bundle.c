#include "certs/bundle.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#include "certs/pair.h"

typedef STACK_OF(X509) certificate_stack;

static void stack_free(certificate_stack **stack)
{
    sk_X509_pop_free(*stack, X509_free);
    ERR_clear_error();
}
#define SCOPED_STACK __attribute__((cleanup(stack_free))) certificate_stack

static bool read_into(certificate_stack *stack, const char *bundle)
{
    char no_passphrase[] = "";
    BIO *text = BIO_new_mem_buf(bundle ? bundle : "", -1);
    bool ok = stack && text;
    for (X509 *each; ok && (each = PEM_read_bio_X509(text, NULL, NULL, no_passphrase));) {
        ok = X509_add_cert(stack, each, X509_ADD_FLAG_UP_REF | X509_ADD_FLAG_NO_DUP);
        X509_free(each);
    }
    BIO_free(text);
    return ok;
}

char *bundle_join(const char *const *bundles, size_t count, int64_t after_ms)
{
    SCOPED_STACK *stack = sk_X509_new_null();
    BIO *out = BIO_new(BIO_s_mem());
    bool ok = out != NULL;
    for (size_t i = 0; i < count && ok; i++)
        ok = read_into(stack, bundles[i]);
    for (int i = 0; ok && i < sk_X509_num(stack); i++) {
        X509 *each = sk_X509_value(stack, i);
        if (ASN1_TIME_cmp_time_t(X509_get0_notAfter(each), (time_t)(after_ms / 1000)) > 0)
            ok = PEM_write_bio_X509(out, each);
    }
    char *joined = !ok ? NULL : BIO_pending(out) > 0 ? pem_text_of(out) : strdup("");
    BIO_free(out);
    return joined;
}

bool bundle_signed(const char *bundle, const char *certificate)
{
    SCOPED_STACK *ca_list = sk_X509_new_null();
    SCOPED_STACK *chain = sk_X509_new_null();
    if (!read_into(ca_list, bundle) || !read_into(chain, certificate) || sk_X509_num(chain) < 1)
        return false;
    for (int i = 0; i < sk_X509_num(ca_list); i++)
        if (X509_verify(sk_X509_value(chain, 0), X509_get0_pubkey(sk_X509_value(ca_list, i))) == 1)
            return true;
    return false;
}
