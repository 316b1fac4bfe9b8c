package stack

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// The tests have a management client of their own, so that a fault in the
// operator's client cannot hide itself.

// ErrNotFound means that the broker has no such thing.
var ErrNotFound = errors.New("not found on the broker")

var httpClient = &http.Client{Timeout: time.Minute}

// User is a broker account.
type User struct {
	Name     string
	Password string
}

// Version is the version that the broker reports.
func (r *RabbitMQ) Version() (string, error) {
	overview, err := get[struct {
		Version string `json:"rabbitmq_version"`
	}](r, "overview")
	return overview.Version, err
}

// PutPolicymaker creates a user with the least tag that Warren needs, or gives
// an existing one a new random password. Vhost.Grant gives it rights.
func (r *RabbitMQ) PutPolicymaker(name string) (User, error) {
	user := User{Name: name, Password: rand.Text()}
	body := map[string]string{"password": user.Password, "tags": "policymaker"}
	return user, send(r, http.MethodPut, apiPath("users", name), body)
}

// DeleteUser deletes a user and closes its connections.
func (r *RabbitMQ) DeleteUser(name string) error {
	return r.delete(apiPath("users", name))
}

func apiPath(resource string, names ...string) string {
	for _, name := range names {
		resource += "/" + url.PathEscape(name)
	}
	return resource
}

func get[Reply any](r *RabbitMQ, path string) (Reply, error) {
	var reply Reply
	body, err := r.request(http.MethodGet, path, nil)
	if err != nil {
		return reply, err
	}
	err = json.Unmarshal(body, &reply)
	return reply, err
}

func send[Body any](r *RabbitMQ, method, path string, body Body) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	_, err = r.request(method, path, encoded)
	return err
}

func (r *RabbitMQ) delete(path string) error {
	_, err := r.request(http.MethodDelete, path, nil)
	return err
}

func (r *RabbitMQ) request(method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequest(method, r.Plain.ManagementURL()+"/api/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(r.Admin.Name, r.Admin.Password)
	request.Header.Set("Content-Type", "application/json")
	// The broker closes idle connections after a few seconds, and Go repeats
	// a request that meets such a close only if it is marked safe to repeat.
	request.Header["Idempotency-Key"] = nil
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, fmt.Errorf("%s %s: %w", method, path, ErrNotFound)
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return reply, err
}

// Table holds arguments or a policy's definition. Whole numbers are decoded as
// int, so that they equal the literals in a test.
type Table map[string]any

// UnmarshalJSON implements json.Unmarshaler.
func (t *Table) UnmarshalJSON(data []byte) error {
	if string(data) == "[]" { // Erlang's empty property list.
		return nil
	}
	var table map[string]any
	if err := json.Unmarshal(data, &table); err != nil {
		return err
	}
	for key, value := range table {
		if number, ok := value.(float64); ok && number == float64(int(number)) {
			table[key] = int(number)
		}
	}
	*t = table
	return nil
}
