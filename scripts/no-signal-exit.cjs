// Stands in for signal-exit in the hook, which lives for milliseconds. A lock that a signal leaves behind is taken over.
const onExit = () => () => {};
// Version 3 exports the function, and version 4 an object that holds it.
module.exports = Object.assign(onExit, { onExit });
