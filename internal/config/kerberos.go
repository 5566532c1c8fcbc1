package config

import (
	"cmp"

	"github.com/otelsink/otelsink/internal/auth"
)

const gssapi = "gssapi"

var kerberosSettings = []setting{
	{name: "sasl-kerberos-keytab-file", placeholder: "FILE", help: "Keytab with the user's key, in place of a password."},
	{name: "sasl-kerberos-config-file", placeholder: "FILE", help: "Kerberos configuration; `/etc/krb5.conf` if unset."},
	{name: "sasl-kerberos-realm", placeholder: "REALM", help: "The user's realm; if unset, the one after `@` in the user name, or else `default_realm`."},
	{name: "sasl-kerberos-service-name", placeholder: "NAME", help: "First part of the brokers' principals; `kafka` if unset."},
}

func (c *checker) kerberos(by string) *auth.Kerberos {
	const p = "sasl-kerberos-"
	k := &auth.Kerberos{
		Login:   auth.Login{Username: c.require("sasl-username", by)},
		Keytab:  c.file(p + "keytab-file"),
		Config:  c.file(p + "config-file"),
		Realm:   c.text(p + "realm"),
		Service: cmp.Or(c.text(p+"service-name"), "kafka"),
	}
	k.Config.Path = cmp.Or(k.Config.Path, "/etc/krb5.conf")
	if k.Keytab.Path == "" {
		k.Login.Password = c.secret("sasl-password", by+" without "+k.Keytab.Setting)
	} else {
		c.forbid(k.Keytab.Setting+" is set too; use one of them", []setting{{name: "sasl-password"}, {name: "sasl-password-file"}})
	}
	_, passwordErr := k.Login.Password.Read()
	if k.Login.Username != "" && passwordErr == nil { // otherwise the fault has been reported
		_, _, err := k.Load()
		c.usable(nil, err)
	}
	return k
}
