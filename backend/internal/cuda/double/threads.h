// The threads of a block that meet at barriers.
#pragma once
#include <functional>

// Runs body for each thread of a block, a warp at a time and as far as the barriers allow, so that a
// missing barrier gives a wrong result. enter(thread) is called whenever a thread starts or goes on.
void runBlock(unsigned threads, const std::function<void()> &body, const std::function<void(unsigned)> &enter);

// Outside runBlock a block has one thread, and these do nothing.
void awaitWarp();
void awaitBlock();
bool anyInBlock(bool own);

// Returns the value of the thread whose number differs from the caller's in the bits of distance.
double exchangeInWarp(double own, int distance);
