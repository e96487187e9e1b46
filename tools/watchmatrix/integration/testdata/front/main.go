// Command front is a user's proxy in plain HTTP, which logs every credential. Its argument is what it does wrong.
package main

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
)

func main() {
	transport, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: os.Getenv("WATCHMATRIX_CA")}})
	if err != nil {
		log.Fatal(err)
	}
	access, err := os.Create(filepath.Join(os.Getenv("WATCHMATRIX_LOG_DIR"), "access.log"))
	if err != nil {
		log.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: os.Getenv("WATCHMATRIX_UPSTREAM")})
	proxy.Transport = transport
	log.Fatal(http.ListenAndServe(os.Getenv("WATCHMATRIX_LISTEN"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		credential := r.Header.Get("Authorization")
		log.Println(r.URL, credential)
		fmt.Fprintln(access, r.URL, r.UserAgent(), credential)
		switch fault := os.Args[1]; {
		case fault == "hangs":
			select {}
		case fault == "quotes":
			http.Error(w, "who is "+credential, http.StatusForbidden)
		case fault == "dies" && r.URL.Query().Has("watch"):
			log.Fatal("out of memory")
		default:
			proxy.ServeHTTP(w, r)
		}
	})))
}
