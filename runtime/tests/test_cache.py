from concurrent.futures import ThreadPoolExecutor

from foldwise_runtime.cache import write_atomically


def test_threads_may_write_one_file_at_once(tmp_path):
    """Two folds that come back from a cluster together both bring the state of the features that they share."""
    path, content = tmp_path / "shared.state", bytes(range(256)) * 1000
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: write_atomically(path, content), range(40)))
    assert path.read_bytes() == content
    assert list(tmp_path.iterdir()) == [path]
