package redact_test

import (
	"encoding/base64"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/watchmatrix/watchmatrix/internal/redact"
)

func TestSecretsOfALineAreFoundThereAndByThemselves(t *testing.T) {
	for line, public := range map[string]string{
		"PGPASSWORD=hunter2 make test":                       "PGPASSWORD=*** make test",
		"export STRIPE_KEY='hunter2'; ./t":                   "export STRIPE_KEY='***'; ./t",
		"x=$(login --token=hunter2) && y":                    "x=$(login --token=***) && y",
		"./t --client-secret hunter2 -v":                     "./t --client-secret *** -v",
		"./t -apiKey \\\n hunter2":                           "./t -apiKey \\\n ***",
		"helm install --set db.password=hunter2 x":           "helm install --set db.password=*** x",
		"k create secret x --from-literal=password=hunter2":  "k create secret x --from-literal=password=***",
		`curl -H "Authorization: Bearer hunter2" x`:          `curl -H "Authorization: Bearer ***" x`,
		`curl -H 'X-Api-Key: hunter2' -u me:hunter2 x`:       `curl -H 'X-Api-Key: ***' -u me:*** x`,
		`curl 'https://x/?a=b&access_token=hunter2&c'`:       `curl 'https://x/?a=b&access_token=***&c'`,
		`curl -d '{"password": "hunter2"}' x`:                `curl -d '{"password": "***"}' x`,
		"git clone https://me:hunter2@x/y":                   "git clone https://me:***@x/y",
		"docker login -u me -p hunter2 x":                    "docker login -u me -p *** x",
		`./t "${TOKEN:-hunter2}"`:                            `./t "${TOKEN:-***}"`,
		"curl --user=me:hunter2 x":                           "curl --user=me:*** x",
		"curl -ume:hunter2 x":                                "curl -ume:*** x",
		"curl -sSu me:hunter2 x":                             "curl -sSu me:*** x",
		"curl -u :hunter2 x":                                 "curl -u :*** x",
		"curl --proxy-user='me:hunter2' x":                   "curl --proxy-user='me:***' x",
		"http --auth=me:hunter2 x":                           "http --auth=me:*** x",
		"http --auth me:hunter2 x":                           "http --auth me:*** x",
		"./t --auth=hunter2":                                 "./t --auth=***",
		"DBPASS=hunter2 ./t":                                 "DBPASS=*** ./t",
		"DBPWD=hunter2 ./t":                                  "DBPWD=*** ./t",
		"./t --db-pw=hunter2":                                "./t --db-pw=***",
		"./t --bearer=hunter2":                               "./t --bearer=***",
		"./t --key=hunter2":                                  "./t --key=***",
		"./t --stripe-key hunter2":                           "./t --stripe-key ***",
		"KEY=hunter2 ./t":                                    "KEY=*** ./t",
		"mysql -phunter2":                                    "mysql -p***",
		`sh -c 'TOKEN=hunter2 ./t "a b"'`:                    `sh -c 'TOKEN=*** ./t "a b"'`,
		"echo it's; TOKEN=hunter2 ./t":                       "echo it's; TOKEN=*** ./t",
		"cat > f <<END\npassword: hunter2\nuser: me\nEND\n.": "cat > f <<END\npassword: ***\nuser: me\nEND\n.",
	} {
		g, r := NewWithT(t), redact.New(nil, line)
		g.Expect(r.String(line)).To(Equal(public))
		g.Expect(r.String("it was hunter2.")).To(Equal("it was ***."), line)
	}
}

func TestWhatIsNoSecretStays(t *testing.T) {
	environ := []string{"PWD=/nowhere/at/all", "SSH_AUTH_SOCK=/tmp/agent.1", "TOKEN_FILE=tokens.csv", "USE_TOKEN=false", "CREDENTIALS=" + os.TempDir(), "KEYBOARD=german",
		"SECRET_STORE=kubernetes", "OLDPWD=/nowhere/else", "GIT_ASKPASS=helper"}
	for _, line := range []string{
		"go test -p 1 ./e2e/... -run TestToken -args --token-file=t.csv --key-file server.key --password-stdin",
		`TOKEN="$(cat f)" ./t --token=$TOKEN --password "$db" --secret=${S} -H "Authorization: Bearer $TOKEN" https://me:$PASSWORD@x`,
		`./t "${TOKEN:?}" "${SECRET:-}" ${PASSWORD:?set it}; [ "$TOKEN" = other ] && docker login x && mkdir -p results && go test -parallel 2`,
		"SECRET_BACKEND=etcd SECRETS_PROVIDER=vault SECRET_ENGINE=kv2 TOKEN_AUDIENCE=api TOKEN_ISSUER=dex ./t kubernetes /nowhere/else helper",
		"TLS_KEY=server.key ./t --key=tls/Client1.pem --key /not/yet/made --key=id_ed25519 --key=name --key=metadata.name --key=2,2n --auth=oidc --bypass=cache1",
		`./t --user=system:admin --user=1000:1000 --user="me:$PW" -url=http://x:80 -u http://x:80 -update=a:bcd --label-key=app.kubernetes.io/name`,
		"docker run -u 1000:1000 -p 8080:80 registry:5000/a:v1@sha256:abc docker://registry:5000/a@sha256:abc",
		"--feature-gates=ServiceAccountTokenJTI=true --auth-token=simple --auth-token=jwt,ttl=5m --service-account-max-token-expiration=24h",
		"--- PASS: TestSecret (0.10s)\nPWD=/nowhere/at/all /tmp/agent.1 tokens.csv false german " + os.TempDir(),
		`invalid bearer token, or Bearer authentication; getting secret: not found; secrets "a" is forbidden; key="/registry/a"; {"token": 5, "secret": {}}`,
		"GET /api/v1/secrets?continue=eyJ2IjoibWV0YS5rOHMuaW8vdjEifQ&limit=5\n" + strings.Repeat("0123456789abcdef", 4),
	} {
		r := redact.New(environ, line)
		NewWithT(t).Expect(r.String(line)).To(Equal(line))
		NewWithT(t).Expect(redact.ValuesOf(r)).To(Equal(redact.ValuesOf(redact.New(environ))), line)
	}
}

func TestTheCauseThatAnErrorWrapsStays(t *testing.T) {
	g, r := NewWithT(t), redact.New(nil)
	for _, text := range []string{
		"getting credentials: exec: executable kubelogin not found",
		"reading the kubeconfig's credentials: tls: failed to find any PEM data in key input",
		`failed to refresh token: oauth2: cannot fetch token: 400 Bad Request`,
		`failed to refresh token: Post "https://dex/token": EOF`,
		"getting credentials: x509: certificate has expired", "getting a token: net/http: TLS handshake timeout",
	} {
		g.Expect(r.String(text)).To(Equal(text))
	}
	for _, text := range []string{"bad token: hunter2: expired", `password: "hunter: x"`, "Authorization: Bearer hunter: x", "token=hunter: x", "password: hunter:2"} {
		g.Expect(r.String(text)).NotTo(ContainSubstring("hunter"))
	}
}

func TestSecretsThatAreOnlyPrintedAreKnownByNameOrForm(t *testing.T) {
	const secret = "Zm9vYmFy0123456789abcdefGHIJ"
	body := (secret + secret + secret)[:64]
	pem := "-----BEGIN EC PRIVATE KEY-----\n" + body + "\n" + secret + "==\n-----END EC PRIVATE KEY-----\n"
	for _, text := range []string{
		"map[Authorization:[Bearer " + secret + "]]", "    token: " + secret, `{"accessToken":"` + secret + `"}`, `"{\"password\":\"` + secret + `\"}"`,
		"AWS_SECRET_ACCESS_KEY=" + secret, "api_key = '" + secret + "'", "dial postgres://u:" + secret + "@db: refused", "ghp_" + secret,
		"eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJtZSJ9." + secret, pem, fmt.Sprintf("%q", pem), body + "\n" + secret,
	} {
		NewWithT(t).Expect(redact.New(nil).String(text)).To(And(ContainSubstring(redact.Mask), Not(ContainSubstring(secret))))
	}
	NewWithT(t).Expect(redact.New(nil).String(redact.NewToken() + " " + base64.StdEncoding.EncodeToString([]byte(pem)))).To(Equal("*** ***"))
}

func TestAKnownSecretIsFoundEncodedOrCut(t *testing.T) {
	const secret = `a "hunter2" & <more>`
	g, r := NewWithT(t), redact.New([]string{"MY_TOKEN=" + secret, "PROXY=http://me:p%40ssword@proxy:3128", "DB_PASS=tester"}, "PASS=abc")
	long := strings.Repeat("x", 200)
	g.Expect(r.String(fmt.Sprintf("%q a+%%22hunter2%%22+%%26+%%3Cmore%%3E p@ssword tester abc abcd", secret))).To(Equal(`"***" *** *** *** *** abcd`))
	g.Expect(r.String(base64.StdEncoding.EncodeToString([]byte(secret)))).To(HavePrefix("***"))
	g.Expect(r.String(long + secret[:9] + "\n" + secret[:9] + " … " + secret[5:])).To(Equal(long + "***\n*** … ***"))
}

func TestFieldsLeavesTheOriginalAndTypesOfTheirOwn(t *testing.T) {
	type id string
	type record struct {
		ID    id
		Notes []string
		Next  *record
	}
	original := record{ID: "hunter2", Next: &record{Notes: []string{"hunter2"}}}
	g := NewWithT(t)
	g.Expect(redact.Fields(redact.New(nil, "TOKEN=hunter2"), original)).To(Equal(record{ID: "hunter2", Next: &record{Notes: []string{"***"}}}))
	g.Expect(original.Next.Notes).To(ConsistOf("hunter2"))
}

func TestLinesAreTheTaggedFieldsAtAnyDepth(t *testing.T) {
	type program struct {
		Name string
		Run  string `redact:"line"`
	}
	type server struct {
		Flags       []string `redact:"flags"`
		Front       program
		Client, Nil *program
	}
	NewWithT(t).Expect(redact.Lines(server{Flags: []string{"--a=b c", "--d"}, Front: program{"f", "./front"}, Client: &program{"c", "./client"}})).
		To(Equal([]string{"'--a=b c' --d", "./front", "./client"}))
}

func given(texts []string) (words []redact.Word) {
	for _, text := range texts {
		words = append(words, redact.Word{Given: text})
	}
	return words
}

func TestOurOwnNamesArePreservedButNotWhatTheUserWrote(t *testing.T) {
	const line = "./t --password etcd -u me:silver"
	r := redact.New(nil, line).Preserving("k8s-1.33_silver")
	NewWithT(t).Expect(r.String("k8s-1.33_silver: etcd died under " + line + ", which said silver and a=etcd")).
		To(Equal("k8s-1.33_silver: etcd died under ./t --password *** -u me:***, which said *** and a=***"))
}

func TestACommandTakesItsSecretsFromVariables(t *testing.T) {
	const awkward = `it's "$x" & \ ; *`
	g := NewWithT(t)
	words := []string{"", "--password", awkward, "--exec", "a --token=inherited 'b c'; TOKEN=other d " + "other"}
	environ := []string{"MY_TOKEN=inherited"}
	line := redact.New(environ, shellescape.QuoteCommand(words)).Command(given(words))
	g.Expect(line).NotTo(Or(ContainSubstring("it'"), ContainSubstring("inherited"), ContainSubstring("other")))
	shell := exec.CommandContext(t.Context(), "/bin/sh", "-c", `printf '%s\n' `+line)
	shell.Env = slices.Concat(environ, []string{"WATCHMATRIX_SECRET_1=" + awkward, "WATCHMATRIX_SECRET_2=other"})
	g.Expect(shell.Output()).To(BeEquivalentTo(strings.Join(words, "\n") + "\n"))
}

func TestNoQuotingHidesASecret(t *testing.T) {
	NewWithT(t).Expect(flag.Set("rapid.seed", "1")).To(Succeed())
	rapid.Check(t, func(t *rapid.T) {
		secret := "Q1" + rapid.StringOfN(rapid.SampledFrom([]rune(`a '"\$;&=:@*é`)), 0, 8, -1).Draw(t, "middle") + "Z9"
		words := rapid.SampledFrom([][]string{{"t", "--password", secret}, {"t", "--password=" + secret}, {"env", "TOKEN=" + secret, "t"}}).Draw(t, "words")
		if split := redact.Split(shellescape.QuoteCommand(words)); !slices.Equal(split, words) {
			t.Fatalf("split into %q", split)
		}
		if rapid.Bool().Draw(t, "nested") {
			words = []string{"sh", "-c", shellescape.QuoteCommand(words)}
		}
		line := shellescape.QuoteCommand(words)
		r := redact.New(nil, line)
		for _, public := range []string{r.String(line), r.String(secret), r.Command(given(words))} {
			if strings.Contains(public, "Q1") || strings.Contains(public, "Z9") {
				t.Fatalf("%s gives %s", line, public)
			}
		}
	})
}

func TestAWriterFindsSecretsHoweverTheWritesDivideThem(t *testing.T) {
	r := redact.New([]string{"TOKEN=Q1hunter2Z9"})
	NewWithT(t).Expect(flag.Set("rapid.seed", "1")).To(Succeed())
	rapid.Check(t, func(t *rapid.T) {
		parts := []string{"Q1hunter2Z9 ", "password=Q1otherZ9 ", "\n", strings.Repeat("filler. ", 4093), strings.Repeat("filler. ", 1023)}
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 20).Draw(t, "parts"), "")
		var out strings.Builder
		w := r.Writer(&out)
		for chunk := range slices.Chunk([]byte(text), rapid.SampledFrom([]int{7, 4096, 1 << 20}).Draw(t, "size")) {
			_, _ = w.Write(chunk)
		}
		_ = w.Close()
		if got := strings.ReplaceAll(out.String(), "******", "***"); got != r.String(text) || strings.Contains(got, "Q1") {
			t.Fatal(strings.ReplaceAll(got, "filler. ", ""))
		}
	})
}

func BenchmarkALog(b *testing.B) {
	r := redact.New([]string{"TOKEN=hunter2hunter2"})
	log := strings.Repeat(`I1230 03:00:47.1 1 store.go:166] "Monitoring" key="/registry/secrets" resource="tokenreviews.authentication.k8s.io" url="https://127.0.0.1:2379"`+"\n", 200)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		r.String(log)
	}
}
