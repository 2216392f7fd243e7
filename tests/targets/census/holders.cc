// Holds objects in structures of many shapes: holders [NODES]. Each SIGUSR1 changes what it holds.
#include "../target.h"

#include <csignal>
#include <list>
#include <thread>
#include <vector>

struct Object {
    virtual ~Object() = default;
};
// These two names are hexadecimal numbers too.
struct Face : Object {
};
struct Add : Object {
};
struct Link : Object {
    Link *next = nullptr;
    Object *load = nullptr;
};
template <int Kind> struct Mixed : Link {
};
struct Tree : Object {
    Tree *left = nullptr, *right = nullptr;
};
struct Folder : Object {
    std::vector<Folder *> children;
};
struct Shelf : Object {
    Object *item = nullptr;
};
struct Box : Shelf {
};
struct Load : Object {
};
struct Slot : Object {
};
struct Listed : Object {
};
struct Old : Object {
};
struct Fresh : Object {
};

Link *chain, *mixed;
Tree *tree;
Folder *folder;
Shelf *shelf;
Slot *table[5000];
std::vector<Face *> faces;
std::list<Listed *> listed;
Object *few[3], *seasonal[10];
Object *volatile dropped;

template <typename Node> static Link *push(Link **head)
{
    auto *node = new Node;
    node->next = *head;
    *head = node;
    return node;
}

static void build_trees(long count)
{
    std::vector<Tree *> nodes(count);
    for (long i = 0; i < count; i++) {
        nodes[i] = new Tree;
        if (i > 0)
            (i % 2 != 0 ? nodes[(i - 1) / 2]->left : nodes[(i - 1) / 2]->right) = nodes[i];
    }
    tree = nodes[0];
    std::vector<Folder *> folders(1000);
    for (size_t i = 0; i < folders.size(); i++) {
        folders[i] = new Folder;
        folders[i]->children.reserve(3);
        if (i > 0)
            folders[(i - 1) / 3]->children.push_back(folders[i]);
    }
    folder = folders[0];
}

static void build(long count)
{
    for (long i = 0; i < count; i++)
        push<Link>(&chain);
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < 3000; i++) {
        long kind = nrand48(seed) % 3;
        Link *link = (kind == 0   ? push<Mixed<0>>
                      : kind == 1 ? push<Mixed<1>>
                                  : push<Mixed<2>>)(&mixed);
        link->load = new Load;
    }
    for (Slot *&slot : table)
        slot = new Slot;
    for (int i = 0; i < 700; i++)
        faces.push_back(new Face);
    for (Object *&face : few)
        face = new Face;
    for (int i = 0; i < 20; i++)
        dropped = new Face;
    for (int i = 0; i < 100; i++)
        listed.push_back(new Listed);
    auto *box = new Box;
    auto *inner = new Shelf;
    shelf = new Shelf;
    shelf->item = box;
    box->item = inner;
    inner->item = new Add;
    dropped = nullptr;
    for (Object *&object : seasonal)
        object = new Old;
    build_trees(count);
}

static void change()
{
    for (int i = 0; i < 300; i++)
        push<Link>(&chain);
    for (Object *&object : seasonal) {
        delete object;
        object = nullptr;
    }
    seasonal[0] = new Fresh;
}

int main(int argc, char **argv)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    // A thread that has ended leaves no stale pointer in a stack or a register.
    std::thread(build, number_argument(argc, argv, 1, 1000)).join();
    announce("ready");
    for (int signal; sigwait(&signals, &signal) == 0;) {
        change();
        announce("changed");
    }
}
