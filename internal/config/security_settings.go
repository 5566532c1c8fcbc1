package config

import "slices"

// Kafka and the registry each have these three sets of settings, under a prefix.

func tlsSettings(prefix string) []setting {
	return []setting{
		{name: prefix + "ca-file", placeholder: "FILE", help: "PEM certificates of the CAs to trust, in place of the system's."},
		{name: prefix + "cert-file", placeholder: "FILE", help: "PEM client certificate, with its chain, for mutual TLS."},
		{name: prefix + "key-file", placeholder: "FILE", help: "Unencrypted PEM key of the client certificate."},
	}
}

func loginSettings(prefix string) []setting {
	return []setting{
		{name: prefix + "username", placeholder: "NAME", help: "User name or API key."},
		{name: prefix + "password", placeholder: "SECRET", help: "Password or API secret."},
		{name: prefix + "password-file", placeholder: "FILE", help: "File that holds the password."},
	}
}

func oauthSettings(prefix string) []setting {
	return []setting{
		{name: prefix + "token-url", placeholder: "URL", help: "OAuth token endpoint, for the client credentials grant."},
		{name: prefix + "client-id", placeholder: "ID", help: "OAuth client ID."},
		{name: prefix + "client-secret", placeholder: "SECRET", help: "OAuth client secret."},
		{name: prefix + "client-secret-file", placeholder: "FILE", help: "File that holds the client secret."},
		{name: prefix + "scopes", placeholder: "SCOPE", list: true, help: "OAuth scopes, comma-separated."},
		{name: prefix + "ca-file", placeholder: "FILE", help: "PEM certificates of the CAs to trust for the token endpoint, in place of the system's."},
	}
}

var bearerSettings = append(oauthSettings("sasl-oauth-"), setting{name: "sasl-oauth-extensions", placeholder: "NAME=VALUE", list: true,
	help: "SASL extensions, comma-separated, such as Confluent Cloud's logicalCluster and identityPoolId."})

var kafkaSecuritySettings = slices.Concat(
	[]setting{{name: "tls", help: "Connect to the brokers with TLS. On if a TLS file is set or the mechanism is plain, oauthbearer or aws-msk-iam. " +
		"With plain or oauthbearer, false consents to sending the secret in the clear."}},
	tlsSettings("tls-"),
	[]setting{{name: "sasl-mechanism", placeholder: "NAME", choices: mechanisms, help: "SASL mechanism; unset for none."}},
	loginSettings("sasl-"), bearerSettings, kerberosSettings,
)

var registryTokenSettings = []setting{
	{name: "schema-registry-token", placeholder: "SECRET", help: "Bearer token."},
	{name: "schema-registry-token-file", placeholder: "FILE", help: "File that holds the bearer token."},
}

var registrySecuritySettings = slices.Concat(
	loginSettings("schema-registry-"), registryTokenSettings, oauthSettings("schema-registry-oauth-"),
	[]setting{{name: "schema-registry-headers", placeholder: "NAME=VALUE", list: true,
		help: "Further request headers, comma-separated, such as Confluent Cloud's target-sr-cluster and Confluent-Identity-Pool-Id."}},
	tlsSettings("schema-registry-tls-"),
)
