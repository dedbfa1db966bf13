package cluster

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/kv"
)

// folderFile is there in the data folder of a node.
const folderFile = "cluster.json"

// folder is what a node remembers, so that it can start and read without etcd.
type folder struct {
	// Token tells the data folder from any other that claims its name.
	Token string
	// ClusterID, and Self's number, are unset until the node has first registered.
	ClusterID string
	Self      Member
	Members   []Member
}

// Remembered returns the node that a data folder last was. Its number is 0 if it has never joined a cluster.
func Remembered(dir string) (Member, error) {
	var f folder
	if err := ReadState(filepath.Join(dir, folderFile), &f); err != nil || f.Self.Number == 0 {
		return Member{}, err
	}
	return f.Self, nil
}

func (n *Node) openFolder() error {
	f, config := &n.folder, n.config
	if err := config.Check(); err != nil {
		return err
	}
	if err := ReadState(filepath.Join(config.Dir, folderFile), f); err != nil {
		return err
	}
	if f.Self.Number == 0 {
		f.Self.Name = config.Or(Name{Cluster: Alone.Cluster, Shard: Alone.Shard})
	} else if was, asked := f.Self.Name, config.Or(f.Self.Name); asked != was {
		return fmt.Errorf("%s holds %s in cluster %s, and cannot become %s in cluster %s", config.Dir, was, was.Cluster, asked, asked.Cluster)
	}
	if f.Self.Address, f.Self.Peer, f.Self.Live = config.Address, config.Peer, true; f.Token == "" {
		f.Token = rand.Text()
	}
	return n.saveFolder(f.Members)
}

func (n *Node) saveFolder(members []Member) error {
	f := n.folder
	f.Members = members
	return WriteState(filepath.Join(n.config.Dir, folderFile), f)
}

// ReadState reads a file that WriteState wrote. If there is none, it leaves state alone.
func ReadState(path string, state any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(data, state)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

// WriteState is WriteFile for JSON.
func WriteState(path string, state any) error {
	data, err := json.MarshalIndent(state, "", "\t")
	if err != nil {
		return err
	}
	return WriteFile(path, data)
}

// WriteFile replaces a private file, all or nothing.
func WriteFile(path string, data []byte) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return kv.SyncDir(vfs.Default, filepath.Dir(path))
}
