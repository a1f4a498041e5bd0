TEST_NEEDS += krb5kdc:krb5-kdc kadmin.local:krb5-admin-server kinit:krb5-user curl:curl

FUZZ += ./internal/kerberos:FuzzTokens ./internal/kerberos:FuzzUnwrap ./internal/kerberos:FuzzText ./internal/kerberos/spnego:FuzzEnvelope
